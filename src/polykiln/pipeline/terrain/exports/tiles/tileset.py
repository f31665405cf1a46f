"""tiles/: every tile is meshed, then each gets its skirts and its maps, and tileset.json describes them."""

import itertools
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.compiler.terrain.mesh.estimating import bound_for
from polykiln.compiler.terrain.mesh.stage import Relief
from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map
from polykiln.core.progress import Progress
from polykiln.core.terrain import Place
from polykiln.pipeline.terrain.exports.bounds import cells_of, usual_triangles
from polykiln.pipeline.terrain.exports.cover import Cover
from polykiln.pipeline.terrain.exports.dressing import Maps
from polykiln.pipeline.terrain.exports.parts import glb_of
from polykiln.pipeline.terrain.exports.shelf import Shelf
from polykiln.pipeline.terrain.exports.tiles.content import tile_part
from polykiln.pipeline.terrain.exports.tiles.earth import Globe, Plane
from polykiln.pipeline.terrain.exports.tiles.quadtree import Tile, mesh_tile
from polykiln.pipeline.terrain.exports.tiles.skirts import Skirts, borders_of

_TEXELS = 256
# A viewer refines when a tile's error spans 16 pixels. With no error but its shape's, level ground would stay a blur.
_ERROR_IN_TEXELS = 4
# With no bound given. Tiles are streamed, so a large map may have far more triangles than one mesh would.
_CELLS_A_TRIANGLE = 32


@dataclass(frozen=True)
class _Content:
    box: Array  # the least and the greatest position, with Z up
    triangles: int
    error: float
    texel: float


def export_tiles(
    relief: Relief,
    cover: Cover,
    place: Place | None,
    max_error: float | None,
    shelf: Shelf,
    scratch: Path,
    progress: Progress,
) -> dict[str, Any]:
    """Its report."""
    grid = relief.grid
    frame = Globe(grid, place) if place else Plane(grid)
    bent = replace(relief, heights=frame.bent(relief.heights))
    wanted = max(usual_triangles(grid), cells_of(grid) / _CELLS_A_TRIANGLE)
    bound = bound_for(bent, wanted) if max_error is None else max_error
    tiles, skirts, meshes, done = Tile(grid).with_descendants(), Skirts(frame), Shelf(scratch), itertools.count(1)

    def mesh(tile: Tile) -> float:
        points, faces, error = mesh_tile(bent, tile, bound)
        for border in borders_of(grid, tile.window, points, faces):
            skirts.note(border, points)
        meshes.add(f"{tile.name} points", points.tobytes())
        meshes.add(f"{tile.name} faces", faces.tobytes())
        progress(next(done) / (2 * len(tiles)))
        return error

    def write(tile: Tile) -> _Content | None:
        progress(next(done) / (2 * len(tiles)))
        points = np.frombuffer(meshes[f"{tile.name} points"]).reshape(-1, 3)
        faces = np.frombuffer(meshes[f"{tile.name} faces"], np.int32).reshape(-1, 3)
        if not len(faces):
            return None
        maps = Maps.of(relief, cover, tile.lattice((_TEXELS, _TEXELS)))
        part = tile_part(tile, points, faces, maps, frame, skirts)
        shelf.add(f"tiles/{tile.name}", glb_of([part]))
        x, y, z = part.attributes["POSITION"].T.astype(np.float64)
        box = np.array([[x.min(), -z.max(), y.min()], [x.max(), -z.min(), y.max()]])
        return _Content(box, len(part.faces), errors[tile], max(np.multiply(maps.lattice.steps, grid.cell_size)))

    errors = dict(zip(tiles, parallel_map(mesh, tiles), strict=True))
    contents = {tile: content for tile, content in zip(tiles, parallel_map(write, tiles), strict=True) if content}
    described = _described(tiles[0], contents)
    if described is None:
        raise PolykilnError("tiles/: every cell of the map is a hole, so there is nothing to export.")
    root, box = described
    root |= {"refine": "REPLACE"} | ({"transform": frame.transform} if frame.transform else {})
    unseen = float(np.linalg.norm(box[1] - box[0])) + root["geometricError"]
    tileset = {"asset": {"version": "1.1"}, "geometricError": unseen, "root": root}
    shelf.add("tiles/tileset.json", json.dumps(tileset, separators=(",", ":")).encode())
    leaves = [content for tile, content in contents.items() if not tile.level]
    return {
        "max_error": bound,
        "is_chosen": max_error is None,
        "measured_error": max((leaf.error for leaf in leaves), default=0.0),
        "triangles": sum(leaf.triangles for leaf in leaves),
        "tiles": len(contents),
        "levels": tiles[0].level + 1,
        "is_placed": place is not None,
    }


def _described(tile: Tile, contents: dict[Tile, _Content]) -> tuple[dict[str, Any], Array] | None:
    """And the box round all that it and its descendants hold. None if that is nothing."""
    children = [child for each in tile.children if (child := _described(each, contents))]
    content = contents.get(tile)
    boxes = np.array([box for _, box in children] + ([content.box] if content else []))
    if not len(boxes):
        return None
    low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
    # A viewer cannot invert the axes of a box that has no thickness.
    halves = np.maximum((high - low) / 2, 1e-3)
    error = content.error if content else float(np.linalg.norm(high - low))
    if content and children:
        error = max(error, _ERROR_IN_TEXELS * content.texel)
    described: dict[str, Any] = {
        "boundingVolume": {"box": np.append((low + high) / 2, np.diag(halves)).tolist()},
        "geometricError": max([error, *(child["geometricError"] for child, _ in children)]),
    }
    if content:
        described["content"] = {"uri": tile.name}
    if children:
        described["children"] = [child for child, _ in children]
    return described, np.array([low, high])
