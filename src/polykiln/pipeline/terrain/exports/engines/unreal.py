"""unreal/: a 16-bit PNG of heights and a grey map for each layer. Columns run along +X, and rows along +Y."""

from typing import Any

from polykiln.compiler.terrain.mesh.stage import Relief
from polykiln.core.arrays import Array
from polykiln.core.progress import Progress
from polykiln.formats.png import encode_png
from polykiln.pipeline.terrain.exports.cover import Cover
from polykiln.pipeline.terrain.exports.engines.sheets import (
    described_layer,
    encoded_heights,
    file_stems,
    height_span,
    hole_map,
    rounded,
    settings_file,
    sheets_of,
)
from polykiln.pipeline.terrain.exports.shelf import Shelf

# The sizes that Epic recommends, with the quads along a section and the components along a side.
_SECTIONS = 2
_LAYOUTS = {
    _SECTIONS * quads * count + 1: (quads, count) for quads, count in [*((63, 2**n) for n in range(6)), (127, 32)]
}
_CENTIMETRES = 100
# At a scale of 1, the 16 bits span so many centimetres, and the landscape's own height is in their middle.
_UNSCALED_SPAN = 512


def export_unreal(relief: Relief, cover: Cover, shelf: Shelf, progress: Progress) -> dict[str, Any]:
    """Its report."""
    cell_x, cell_y = (_CENTIMETRES * metres for metres in relief.grid.cell_size)
    (low, high), stems = height_span(relief), file_stems(cover.layers)
    resolution, sheets = sheets_of(relief.grid, list(_LAYOUTS))
    landscapes = []
    for sheet in sheets:
        lattice = sheet.lattice(resolution)

        def add(stem: str, pixels: Array, prefix: str = sheet.prefix) -> str:
            shelf.add(f"unreal/{prefix}{stem}.png", encode_png(pixels))
            return f"{prefix}{stem}.png"

        landscapes.append(
            {
                "heightmap": add("heights", encoded_heights(relief, lattice, (low, high))),
                # The dialog takes a landscape's middle.
                "location": rounded(
                    cell_x * sum(sheet.columns) / 2, cell_y * sum(sheet.rows) / 2, _CENTIMETRES * (low + high) / 2
                ),
                "layers": [
                    {"file": add(stems[layer], weights)} | described_layer(layer)
                    for layer, weights in cover.weights(lattice)
                ],
                "visibility": None if (holes := hole_map(relief, lattice)) is None else add("visibility", holes),
            }
        )
        progress(len(landscapes) / len(sheets))
    (quads, components), (step_x, step_y) = _LAYOUTS[resolution], sheets[0].lattice(resolution).steps
    settings = {
        "scale": rounded(step_x * cell_x, step_y * cell_y, _CENTIMETRES * (high - low) / _UNSCALED_SPAN),
        "section_size": f"{quads}x{quads} Quads",
        "sections_per_component": f"{_SECTIONS}x{_SECTIONS} Sections",
        "number_of_components": [components, components],
        "overall_resolution": [resolution, resolution],
        "landscapes": landscapes,
    }
    shelf.add("unreal/import.json", settings_file(settings))
    return {"resolution": resolution, "landscapes": len(sheets)}
