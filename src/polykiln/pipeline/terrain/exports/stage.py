"""Makes the exports that were asked for."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.compiler.terrain.mesh.stage import Relief
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import Place, Raster, Terrain
from polykiln.core.warning_kinds import warning
from polykiln.formats.scratch_raster import ScratchRaster
from polykiln.geometry.terrain.marks import Marks
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.terrain.exports.bounds import refuse_if_too_fine
from polykiln.pipeline.terrain.exports.cover import Cover
from polykiln.pipeline.terrain.exports.engines.unity import export_unity
from polykiln.pipeline.terrain.exports.engines.unreal import export_unreal
from polykiln.pipeline.terrain.exports.glb import whole_glb
from polykiln.pipeline.terrain.exports.lattice import blocks_of
from polykiln.pipeline.terrain.exports.shelf import Shelf
from polykiln.pipeline.terrain.exports.tiles.tileset import export_tiles

_OUTPUTS = ("glb", "tiles", "unity", "unreal")


@dataclass(frozen=True, eq=False)
class Exported:
    files: Mapping[str, bytes]  # by their paths within the output folder. Each is read when it is asked for
    report: dict[str, Any]  # by output
    warnings: tuple[str, ...] = ()


def export_terrain(
    terrain: Terrain,
    heights: Raster,
    holes: Raster | None,
    masks: Sequence[Raster],
    place: Place | None,
    *,
    outputs: Collection[str],
    max_error: float | None,
    scratch: Path,
    observer: Observer,
) -> Exported:
    """`heights` are filled, and not yet graded. `outputs` are among "glb", "tiles", "unity" and "unreal"."""
    grid = terrain.grid
    graded = Marks(grid, terrain.roads).graded(heights)
    if terrain.roads and "tiles" in outputs:  # each of their levels reads the whole map
        graded = _stored(graded, scratch)
    relief, shelf = Relief(grid, graded, holes), Shelf(scratch)
    if "glb" in outputs and max_error is not None:
        refuse_if_too_fine(relief, max_error)
    with observer.task("colours") as progress:
        cover = Cover(terrain, graded, masks, progress)

    def export(output: str) -> dict[str, Any]:
        if output == "glb":
            data, facts = whole_glb(relief, cover, terrain.caves, max_error, observer)
            shelf.add("terrain.glb", data)
            return facts
        with observer.task(output) as progress:
            if output == "tiles":
                return export_tiles(relief, cover, place, max_error, shelf, scratch, progress)
            return (export_unity if output == "unity" else export_unreal)(relief, cover, shelf, progress)

    report = {}
    for output in filter(outputs.__contains__, _OUTPUTS):
        start = time.perf_counter()
        report[output] = export(output) | {"seconds": round(time.perf_counter() - start, 3)}
    caveless = [f"{output}/" for output in report if output != "glb" and terrain.caves]
    text = f"Caves are exported in terrain.glb alone. The ground is closed over them in {' and '.join(caveless)}."
    return Exported(shelf, report, (warning("dropped", text),) if caveless else ())


def _stored(heights: Raster, scratch: Path) -> Raster:
    stored = ScratchRaster(scratch, heights.shape, np.float32)
    parallel_map(lambda window: stored.write(window.row, window.column, heights.read(window)), blocks_of(heights))
    return stored.raster
