"""What a source holds under each texel of a square, and how a grid over that square stores it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.bake import Baked, BakeSource
from polykiln.compiler.bake.matching import Matcher
from polykiln.compiler.bake.stage import Baker
from polykiln.compiler.bake.texels import Samples, Window, cover, lay_out
from polykiln.compiler.bake.tiles import tiles_of
from polykiln.core.arrays import F32_2D, F32_3D, U16_3D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map
from polykiln.core.progress import Progress, unreported

WHITE = 65_535
# In diagonals. A flat surface still needs a scale by which to divide.
_LEAST_RANGE = 1e-6


@dataclass(frozen=True)
class Effort:
    device: str = "auto"
    occlusion_rays: int | None = None
    progress: Progress = unreported


@dataclass(frozen=True)
class Grid:
    """A displaced grid, in the working frame."""

    mesh: Mesh  # with normals, UVs and tangents
    baked: Baked  # in 16 bits
    displacement: U16_3D  # heights, or vectors
    scale: float
    bias: float
    rate: int  # segments to a cell's side at which the displacement is used in full, or near enough


def with_uvs(mesh: Mesh, across: Array, down: Array) -> Mesh:
    return replace(mesh, uv_sets=(Attribute(np.column_stack([across, down]).astype(np.float32)),))


def bake_maps(
    source: BakeSource, target: Mesh, size: int, maps: Sequence[str], effort: Effort, *, farthest: float = 0.0
) -> tuple[Baked, Matcher]:
    """The normal map is left in object space, since the grid's frames are not the target's."""
    names = tuple(dict.fromkeys("object-normal" if name == "normal" else name for name in maps))
    baker = Baker(
        source,
        target,
        size=size,
        maps=names,
        device=effort.device,
        occlusion_rays=effort.occlusion_rays,
        dtype=np.uint16,
        make_matcher=lambda tracing: Matcher(source, target, tracing, farthest=farthest),
    )
    baked = baker.bake(lay_out(target, 0, size), effort.progress)
    for name in baker.fitted_maps:
        baked.maps[name] = baker.stored(name, baked.maps[name], baked.ranges[name])
    return baked, baker.matcher


def surface_points(matcher: Matcher, target: Mesh, size: int) -> F32_3D:
    """The point of the source at each texel's centre. Not an average, which would lie off the surface."""
    layout, points = lay_out(target, 0, size), np.zeros((size, size, 3), np.float32)

    def fill(tile: Window) -> None:
        samples = cover(layout, tile).samples
        if len(samples.faces):
            found = matcher.match(samples.faces, _exact_barycentrics(target, size, samples))
            columns, rows = samples.texels.T
            points[rows, columns] = matcher.source.shader.positions(found.faces, found.barycentrics)

    parallel_map(fill, tiles_of(size))
    return points


def _exact_barycentrics(target: Mesh, size: int, samples: Samples) -> F32_2D:
    """A bake keeps its samples off each face's edges, which in a stretched face would fold the surface over."""
    places = target.uv_sets[0].values.astype(np.float64).view(np.complex128)[:, 0] * size - (0.5 + 0.5j)
    a, b, c = places[target.faces[samples.faces].T] - (samples.texels[:, 0] + 1j * samples.texels[:, 1])
    areas = np.column_stack([(one * other.conj()).imag for one, other in ((b, c), (c, a), (a, b))])
    weights = areas / np.maximum(areas.sum(axis=1, keepdims=True), 1e-30)
    is_inside = weights.min(axis=1, keepdims=True) > -1e-3
    return np.where(is_inside, weights[:, 1:].clip(0, 1), samples.barycentrics).astype(np.float32)


def cell_faces(cells: int, rises: Array) -> Array:
    """Two for each cell of a grid whose vertices go row by row from the top. A diagonal `rises` to the right."""
    numbers = np.arange((cells + 1) ** 2, dtype=np.int32).reshape(cells + 1, -1)
    a, b, c, d = numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]  # counter-clockwise
    return np.where(rises[..., None], np.dstack([a, b, d, b, c, d]), np.dstack([a, b, c, a, c, d])).reshape(-1, 3)


def in_sixteen_bits(values: Array) -> tuple[U16_3D, float, float]:
    """With the scale and the bias. Zero is exact wherever the values reach it."""
    low, high = float(values.min()), float(values.max())
    step = max(high - low, _LEAST_RANGE) / (WHITE - 1)
    bias = float(np.floor(low / step)) * step
    return np.rint((values - bias) / step).clip(0, WHITE).astype(np.uint16), step * WHITE, bias


def decoded_directions(pixels: Array) -> Array:
    return np.asarray(pixels * np.float32(2 / WHITE) - np.float32(1))


def encoded_directions(directions: Array) -> Array:
    return np.asarray(np.rint((directions.clip(-1, 1) + 1) * (WHITE / 2)).astype(np.uint16))
