"""The two steps of a geometry image: lay the source on a square, and bake a displaced grid over that square."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.bake.gutters import fill_gutters
from polykiln.compiler.bake.tangent_space import frames_of, to_tangent_space
from polykiln.compiler.bake.texels import Window, cover, lay_out
from polykiln.compiler.bake.tiles import tiles_of
from polykiln.compiler.geometry_image.domain import Repairs, laid_on_square
from polykiln.compiler.geometry_image.sampling import (
    Effort,
    Grid,
    bake_maps,
    cell_faces,
    decoded_directions,
    encoded_directions,
    in_sixteen_bits,
    surface_points,
    with_uvs,
)
from polykiln.compiler.geometry_image.untangling import untangle
from polykiln.core.arrays import Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map
from polykiln.geometry.displacing import blend, vector_frames
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.tangents import mikk_tangents


@dataclass(frozen=True)
class Laid:
    mesh: Mesh  # the reduced source, cut open, with UVs that fill the square
    firsts: Array  # as in `Outline`
    partners: Array
    stretch: float
    repairs: Repairs

    @property
    def cells(self) -> int:
        return len(self.firsts) // 4

    @property
    def flipped_triangles(self) -> int:
        a, b, c = self.mesh.uv_sets[0].values.astype(np.float64).view(np.complex128)[self.mesh.faces.T, 0]
        return int(np.count_nonzero(((b - a).conj() * (c - a)).imag >= 0))  # v runs down


def lay_on_square(source: BakeSource, *, cells: int) -> Laid:
    square, repairs = laid_on_square(source, cells)
    mesh = with_uvs(square.disk.mesh(), square.places.real, 1 - square.places.imag)
    return Laid(mesh, square.outline.firsts, square.outline.partners, square.stretch, repairs)


def bake_grid(source: BakeSource, laid: Laid, *, size: int, maps: Sequence[str], effort: Effort) -> Grid:
    """Every texel of the displacement is a vertex of the grid when that is split at its full rate."""
    rate = 1 << max((size // (2 * laid.cells)).bit_length() - 1, 1)
    side = laid.cells * rate + 1
    target = with_uvs(laid.mesh, *_at_texel_centers(laid.mesh.uv_sets[0].values.T, side))
    baked, matcher = bake_maps(source, target, size, maps, effort)
    points = surface_points(matcher, target, side)
    rows, columns = _outline_texels(side - 1)
    points[rows, columns] = points[rows, columns][_first_copies(laid, rate)]
    rises = _diagonals(laid, points[::rate, ::rate])
    untangle(points, cell_faces(side - 1, rises.repeat(rate, axis=0).repeat(rate, axis=1)), source.bvh)
    mesh = _grid_mesh(laid, points[::rate, ::rate], rises, side)
    if "normal" in maps:
        baked.maps["normal"] = _in_tangent_space(mesh, baked.maps["object-normal"])
    baked = replace(baked, maps={name: baked.maps[name] for name in maps})
    return Grid(mesh, baked, *in_sixteen_bits(_offsets(mesh, points, rate)), rate)


def _at_texel_centers(places: Array, side: int) -> Array:
    return np.asarray((0.5 + places.astype(np.float64) * (side - 1)) / side)


def _outline_texels(cells: int) -> tuple[Array, Array]:
    """Rows and columns, counter-clockwise from the bottom left."""
    rising, low, high = np.arange(cells), np.zeros(cells, int), np.full(cells, cells)
    return np.r_[high, cells - rising, low, rising], np.r_[rising, high, cells - rising, low]


def _first_copies(laid: Laid, rate: int) -> Array:
    """For each texel on the outline, the first that is the same point of the surface."""
    steps = np.arange(len(laid.firsts) * rate)
    cells, along = np.divmod(steps, rate)
    across = np.where(laid.partners[cells] < 0, steps, (laid.partners[cells] + 1) * rate - along)
    return np.where(along == 0, laid.firsts[cells] * rate, np.minimum(steps, across))


def _diagonals(laid: Laid, points: Array) -> Array:
    """Whether each cell's rises to the right: the shorter one, unless that folds the cell."""
    cells = laid.cells
    rows, columns = _outline_texels(cells)
    a, b, c, d = points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]
    rising_folds = np.vecdot(np.cross(b - a, d - a), np.cross(d - c, b - c)) < 0
    falling_folds = np.vecdot(np.cross(c - b, a - b), np.cross(a - d, c - d)) < 0
    rises = np.where(rising_folds == falling_folds, np.vecdot(b - d, b - d) < np.vecdot(c - a, c - a), falling_folds)
    # At a corner and at the end of a cut, any other diagonal would double an edge or leave a face without area.
    is_end = np.roll(laid.firsts, 1) == np.roll(laid.firsts, -1)
    for step in np.flatnonzero(is_end | (np.arange(4 * cells) % cells == 0)):
        for up, left in ((0, 0), (0, 1), (1, 0), (1, 1)):
            if 0 <= rows[step] - up < cells and 0 <= columns[step] - left < cells:
                rises[rows[step] - up, columns[step] - left] = up != left
    return np.asarray(rises)


def _grid_mesh(laid: Laid, points: Array, rises: Array, side: int) -> Mesh:
    """The two sides of a cut share vertices, and differ only in their UVs and tangents."""
    cells = laid.cells
    rows, columns = _outline_texels(cells)
    corners = cell_faces(cells, rises)
    joined = np.arange((cells + 1) ** 2).reshape(cells + 1, -1)
    joined[rows, columns] = joined[rows, columns][laid.firsts]
    kept, numbers = np.unique(joined.reshape(-1), return_inverse=True)
    down, across = _at_texel_centers(np.indices(joined.shape).reshape(2, -1) / cells, side)
    uvs = Attribute(np.column_stack([across, down]).astype(np.float32), corners)
    mesh = Mesh(positions=points.reshape(-1, 3)[kept], faces=numbers[corners].astype(np.int32), uv_sets=(uvs,))
    mesh = replace(mesh, normals=shading_normals(mesh, 180.0))
    return replace(mesh, tangents=mikk_tangents(mesh))


def _offsets(mesh: Mesh, points: Array, rate: int) -> Array:
    """From the grid to each point, in the frame that a vector layer uses there."""
    side = len(points)
    cells, corners = (side - 1) // rate, mesh.uv_sets[0].rows(mesh.faces)
    corner_texels = np.stack(np.divmod(corners, cells + 1), axis=2) * rate
    to_weights = np.linalg.inv(np.dstack([corner_texels, np.ones(corners.shape)]))
    offsets = np.empty(points.shape, np.float32)

    def fill(tile: Window) -> None:
        texels = np.mgrid[tile.slices].reshape(2, -1).T
        row, column = np.minimum(texels // rate, cells - 1).T
        firsts, places = 2 * (row * cells + column), np.column_stack([texels, np.ones(len(texels))])
        faces = firsts + (np.einsum("pi,pij->pj", places, to_weights[firsts]).min(axis=1) < -1e-6)
        weights = np.einsum("pi,pij->pj", places, to_weights[faces])
        away = points[tile.slices].reshape(-1, 3) - blend(mesh, Attribute(mesh.positions), faces, weights)
        parts = [np.vecdot(away, axis) for axis in vector_frames(mesh, faces, weights)]
        offsets[tile.slices] = np.column_stack(parts).reshape(tile.height, tile.width, 3)

    parallel_map(fill, tiles_of(side))
    return offsets


def _in_tangent_space(mesh: Mesh, object_normals: Array) -> Array:
    size = len(object_normals)
    layout, frames = lay_out(mesh, 0, size), frames_of(mesh)
    pixels, covered = np.zeros_like(object_normals), np.zeros((size, size), np.bool_)

    def fill(tile: Window) -> None:
        samples = cover(layout, tile).samples
        columns, rows = samples.texels.T
        directions = to_tangent_space(frames, samples, decoded_directions(object_normals[rows, columns]))
        pixels[rows, columns], covered[rows, columns] = encoded_directions(directions), True

    parallel_map(fill, tiles_of(size))
    fill_gutters([pixels], covered, tiles_of(size))
    return pixels
