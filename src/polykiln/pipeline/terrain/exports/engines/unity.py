"""unity/: RAW heights and RGBA splat maps. Unity is left-handed, so the map's last row lies at its z = 0."""

from itertools import islice
from typing import Any

import numpy as np

from polykiln.compiler.terrain.mesh.stage import Relief
from polykiln.core.progress import Progress
from polykiln.formats.png import encode_png
from polykiln.pipeline.terrain.exports.cover import LEAST_TEXELS, Cover
from polykiln.pipeline.terrain.exports.engines.sheets import (
    Sheet,
    described_layer,
    encoded_heights,
    height_span,
    hole_map,
    rounded,
    settings_file,
    sheets_of,
)
from polykiln.pipeline.terrain.exports.shelf import Shelf

_RESOLUTIONS = [2**power + 1 for power in range(5, 13)]
# Each four layers cost a texture of this size in the game.
_MOST_SPLAT_TEXELS = 2048


def export_unity(relief: Relief, cover: Cover, shelf: Shelf, progress: Progress) -> dict[str, Any]:
    """Its report."""
    (cell_x, cell_z), (low, high) = relief.grid.cell_size, height_span(relief)
    resolution, sheets = sheets_of(relief.grid, _RESOLUTIONS)
    splat_texels = min(max(resolution - 1, LEAST_TEXELS), _MOST_SPLAT_TEXELS)
    terrains = []
    for sheet in sheets:
        lattice, heights_name, holes_name = (
            sheet.lattice(resolution),
            f"{sheet.prefix}heights.raw",
            f"{sheet.prefix}holes.png",
        )
        shelf.add(f"unity/{heights_name}", encoded_heights(relief, lattice, (low, high))[::-1].tobytes())
        if (holes := hole_map(relief, lattice.cell_middles())) is not None:
            shelf.add(f"unity/{holes_name}", encode_png(~holes))
        terrains.append(
            {
                "heightmap": heights_name,
                "position": rounded(sheet.columns[0] * cell_x, low, relief.grid.size[1] - sheet.rows[1] * cell_z),
                "splatmaps": _splatmaps(cover, sheet, splat_texels, shelf),
                "holes": None if holes is None else holes_name,
            }
        )
        progress(len(terrains) / len(sheets))
    settings = {
        "depth": "Bit 16",
        "resolution": resolution,
        "byte_order": "Windows",
        "flip_vertically": False,
        "terrain_size": rounded(sheets[0].columns[1] * cell_x, high - low, sheets[0].rows[1] * cell_z),
        "control_texture_resolution": splat_texels,
        "terrains": terrains,
    }
    shelf.add("unity/import.json", settings_file(settings))
    return {"resolution": resolution, "terrains": len(sheets)}


def _splatmaps(cover: Cover, sheet: Sheet, texels: int, shelf: Shelf) -> list[dict[str, Any]]:
    """A PNG's top row is Unity's last, so these keep the map's order."""
    weights, splatmaps = cover.weights(sheet.lattice(texels)), list[dict[str, Any]]()
    while four := list(islice(weights, 4)):
        pixels, name = np.zeros((texels, texels, 4), np.uint8), f"{sheet.prefix}splat{len(splatmaps)}.png"
        for channel, (_, plane) in enumerate(four):
            pixels[..., channel] = plane
        shelf.add(f"unity/{name}", encode_png(pixels))
        splatmaps.append({"file": name, "layers": [described_layer(layer) for layer, _ in four]})
    return splatmaps
