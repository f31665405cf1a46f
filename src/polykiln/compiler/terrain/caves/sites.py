"""Which cells each cave takes, and the lattice of voxels that lies within them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.terrain.caves.shapes import Shape
from polykiln.core.arrays import F64_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import MOST_CAVES, ROOT_BITS, Grid, Window

MOST_RIM_VERTICES = 256
# Vertices keep a share of a voxel apart, which must be a step at least.
LEAST_VOXEL_STEPS = 32
_LEAST_TOP_LEVEL = 2
# The exporter's rim has a vertex only at each sample, and a narrower collar would drop steeply to it.
_LEAST_COLLAR_CELLS = 1 / 8


@dataclass(frozen=True, eq=False)
class Site:
    shapes: tuple[Shape, ...]
    window: Window
    rim_bits: int
    voxel: float
    top_level: int  # whose voxels are about as wide as the rim's edges
    footprint: F64_2D  # x and z of the volume's least and greatest corner. The collar lies between it and the rim

    @property
    def label(self) -> str:
        return self.shapes[0].hollow.label + " with those that it meets" * (len(self.shapes) > 1)


def sites_of(shapes: Sequence[Shape], grid: Grid) -> list[Site]:
    """Shapes share a site wherever their windows would touch."""
    sites: list[Site] = []
    order = {shape: number for number, shape in enumerate(shapes)}
    for shape in shapes:
        site = _site_for((shape,), grid)
        while touching := [each for each in sites if _touch(each, site, grid)]:
            sites = [each for each in sites if each not in touching]
            members = itertools.chain(site.shapes, *(each.shapes for each in touching))
            site = _site_for(tuple(sorted(members, key=order.__getitem__)), grid)
        sites.append(site)
    if len(sites) > MOST_CAVES:
        raise PolykilnError(f"a terrain may have {MOST_CAVES} separate caves, and this has {len(sites)}. Drop some.")
    return sites


def box_round(shapes: Sequence[Shape]) -> F64_2D:
    boxes = np.array([shape.box for shape in shapes])
    return np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])


def _site_for(shapes: tuple[Shape, ...], grid: Grid) -> Site:
    """With the finest rim that has few enough vertices."""
    steps, cells, box = np.array(grid.step_size), np.array(grid.cell_size), box_round(shapes)[:, ::2]
    voxel = max(min(shape.hollow.voxel for shape in shapes), LEAST_VOXEL_STEPS * steps.max())
    for rim_bits in range(math.ceil(math.log2(2 * voxel / steps.max())), ROOT_BITS + 1):
        spacings, unit = steps * 2**rim_bits, 2 ** max(rim_bits - grid.cell_bits, 0)
        top_level = max(round(math.log2(math.sqrt(spacings.prod()) / voxel)), _LEAST_TOP_LEVEL)
        collar = np.maximum(spacings, _LEAST_COLLAR_CELLS * cells)
        margin = collar + voxel * 2**top_level
        low, high = np.floor((box[0] - margin) / cells / unit) * unit, np.ceil((box[1] + margin) / cells / unit) * unit
        if 2 * ((high - low) * cells / spacings).sum() <= MOST_RIM_VERTICES:
            break
    if (low < 0).any() or (high >= [grid.columns, grid.rows]).any():
        raise _off_the_map(shapes, grid, np.array([low, high]) * cells)
    (column, row), (columns, rows) = low.astype(int).tolist(), (high - low + 1).astype(int).tolist()
    footprint = np.array([low * cells + collar, high * cells - collar])
    return Site(shapes, Window(row, column, rows, columns), rim_bits, voxel, top_level, footprint)


def _touch(first: Site, second: Site, grid: Grid) -> bool:
    """Or come within an edge of the coarser rim, which the height field could not mesh between."""
    gap = 2 ** max(first.rim_bits - grid.cell_bits, second.rim_bits - grid.cell_bits, 0)
    a, b = np.reshape(first.window, (2, 2)), np.reshape(second.window, (2, 2))
    return bool((np.maximum(a[0] - (b[0] + b[1] - 1), b[0] - (a[0] + a[1] - 1)) < gap).all())


def _off_the_map(shapes: Sequence[Shape], grid: Grid, needed: Array) -> PolykilnError:
    outermost = max(shapes, key=lambda shape: max(*-shape.box[0, ::2], *(shape.box[1, ::2] - grid.size)))
    (left, top, right, bottom), (width, depth) = needed.ravel().tolist(), grid.size
    return PolykilnError(
        f"{outermost.hollow.label} lies too near the edge of the map, or beyond it. It needs the ground from"
        f" x = {left:,.0f} to {right:,.0f} and z = {top:,.0f} to {bottom:,.0f}, and the map runs from 0 to"
        f" {width:,.0f} and 0 to {depth:,.0f} m. Move it further in."
    )
