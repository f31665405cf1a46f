"""The heights, holes and masks that a recipe names, read or generated."""

import functools
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.compiler.terrain.voids import fill_voids
from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import MOST_MASKS, Elevation, Raster, Window
from polykiln.formats.elevation import open_elevation, open_mask
from polykiln.formats.scratch_raster import ScratchRaster
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.terrain.options import GENERATED_CELL_SIZE
from polykiln.pipeline.terrain.tables import TerrainRecipe
from polykiln.pipeline.values import did_you_mean

# A mountain range rises by about this share of its width, up to the height of the Alps.
_RELIEF_SHARE, _MOST_RELIEF = 0.15, 3000.0


@dataclass(frozen=True, eq=False)
class Ground:
    elevation: Elevation  # as it came, with its voids
    heights: Raster  # finite
    holes: Raster | None
    masks: dict[str | Path, Raster]  # those of erosion come first
    voids: dict[str, Any]

    @property
    def mask_names(self) -> tuple[str, ...]:
        return tuple(key if isinstance(key, str) else key.name for key in self.masks)


def load_ground(recipe: TerrainRecipe, scratch: Path, stages: Stages, observer: Observer) -> Ground:
    # A file is read first, so that nobody waits for kernels to learn that it is damaged.
    read = _read(recipe, scratch, stages) if recipe.source else None
    has_plants = "world" in recipe.outputs and not recipe.no_plants
    needs = {"ground": True, "landforms": recipe.generate, "caves": recipe.caves, "plants": has_plants}
    ensure_kernels(observer, parts=[part for part, is_needed in needs.items() if is_needed])
    elevation = read or _generate(recipe, scratch, stages)
    masks = _masks(recipe, elevation, scratch)
    cut = _cells_of(open_mask(recipe.holes, elevation, scratch)) if recipe.holes else None
    if not recipe.source:
        return Ground(elevation, elevation.heights, cut, masks, {"filled": 0, "holes": 0})
    with stages.running("voids"):
        filled = fill_voids(elevation.heights, recipe.voids or "auto", functools.partial(ScratchRaster, scratch))
    holes = _either(cut, filled.holes) if cut and filled.holes else cut or filled.holes
    return Ground(elevation, filled.heights, holes, masks, dict(filled.counts))


def _read(recipe: TerrainRecipe, scratch: Path, stages: Stages) -> Elevation:
    assert recipe.source
    with stages.running("read"):
        return open_elevation(
            recipe.source,
            cell_size=recipe.cell_size,
            height_scale=recipe.height_scale,
            height_offset=recipe.height_offset,
            encoding=recipe.encoding,
            shape=recipe.shape and (recipe.shape[1], recipe.shape[0]),
            nodata=recipe.nodata,
            scratch=scratch,
        )


def _generate(recipe: TerrainRecipe, scratch: Path, stages: Stages) -> Elevation:
    from polykiln.synth.terrain.generate import generate

    assert recipe.generate
    (columns, rows), cell_size = recipe.generate, recipe.cell_size or (GENERATED_CELL_SIZE, GENERATED_CELL_SIZE)
    width = math.sqrt((columns - 1) * cell_size[0] * (rows - 1) * cell_size[1])
    relief = recipe.relief or float(f"{min(_RELIEF_SHARE * width, _MOST_RELIEF):.2g}")
    erosion = 1.0 if recipe.erosion is None else recipe.erosion
    with stages.running("generate") as progress:
        made = generate(
            rows, columns, cell_size, relief, recipe.seed, erosion, functools.partial(ScratchRaster, scratch), progress
        )
    assumptions = [
        *[f"Cells are {GENERATED_CELL_SIZE:g} m a side. --cell-size changes that."] * (recipe.cell_size is None),
        *[f"It rises by {relief:g} m. --relief changes that."] * (recipe.relief is None),
    ]
    lift = np.float32(recipe.height_offset or 0)
    heights = Raster(made.heights.shape, lambda window: made.heights.read(window) + lift)
    return replace(made, heights=heights, assumptions=(*made.assumptions, *assumptions))


def _masks(recipe: TerrainRecipe, elevation: Elevation, scratch: Path) -> dict[str | Path, Raster]:
    named = dict.fromkeys([*elevation.masks, *(each.mask for each in (*recipe.layers, *recipe.plants) if each.mask)])
    if len(named) > MOST_MASKS:
        raise PolykilnError(f"it has {len(named)} masks, with those of erosion, and the limit is {MOST_MASKS}.")
    for name in named:
        if isinstance(name, str) and name not in elevation.masks:
            known = f" Erosion left {', '.join(elevation.masks)}." if elevation.masks else " Name an image's file."
            raise PolykilnError(f"this map has no mask named {name}.{did_you_mean(name, elevation.masks) or known}")
    return {key: elevation.masks[key] if isinstance(key, str) else open_mask(key, elevation, scratch) for key in named}


def _cells_of(mask: Raster) -> Raster:
    """A cell is left out where its corners are white on the whole."""

    def read(window: Window) -> Array:
        rows = min(window.rows + 1, mask.shape[0] - window.row)
        columns = min(window.columns + 1, mask.shape[1] - window.column)
        corners = mask.read(window._replace(rows=rows, columns=columns)).astype(np.uint16)
        corners = np.pad(corners, ((0, window.rows + 1 - rows), (0, window.columns + 1 - columns)), mode="edge")
        pairs = corners[1:] + corners[:-1]
        return np.asarray(pairs[:, 1:] + pairs[:, :-1] >= 2 * 255)

    return Raster(mask.shape, read)


def _either(first: Raster, second: Raster) -> Raster:
    return Raster(first.shape, lambda window: np.logical_or(first.read(window), second.read(window)))
