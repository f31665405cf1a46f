"""Makes the exports that were asked for."""

import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polykiln.compiler.terrain.mesh.stage import Relief
from polykiln.core.terrain import Place, Raster, Terrain
from polykiln.geometry.terrain.marks import Marks
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.terrain.exports.cover import Cover
from polykiln.pipeline.terrain.exports.glb import whole_glb
from polykiln.pipeline.terrain.exports.shelf import Shelf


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
    relief = Relief(terrain.grid, Marks(terrain.grid, terrain.roads).graded(heights), holes)
    cover, shelf, report = Cover(terrain, masks), Shelf(scratch), {}
    if "glb" in outputs:
        start = time.perf_counter()
        data, facts = whole_glb(relief, cover, max_error, observer)
        shelf.add("terrain.glb", data)
        report["glb"] = facts | {"seconds": round(time.perf_counter() - start, 3)}
    return Exported(shelf, report)
