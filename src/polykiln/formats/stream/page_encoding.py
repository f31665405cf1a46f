"""A page as bytes."""

import math
import zlib

import numpy as np

from polykiln.core.arrays import I32_1D, I32_2D, I64_1D, I64_2D, Array
from polykiln.core.clusters import CLUSTER_TRIANGLES, MOST_PAGE_CLUSTERS, MOST_PAGE_VERTICES, Page
from polykiln.core.kernels import kernel
from polykiln.formats.stream.front import (
    MOST_RANK,
    VALUE_LIMIT,
    predicted,
)
from polykiln.formats.stream.layout import ATTRIBUTES, DIRECTION_STEPS, PAGE_HEAD, UV_STEP, deflated
from polykiln.formats.stream.numbers import folded, number_bytes
from polykiln.formats.stream.walking import walked


def encode_page(page: Page, step: float) -> bytes:
    """Without its `cluster_sources`. Its positions are multiples of `step`, and come back exactly."""
    _check(page, step)
    count, triangle_count = len(page.positions), len(page.triangles)
    walk = walked(page)
    ancestry = np.empty(count, np.int64)
    _name_ancestors(walk.triangles, walk.numbers[page.ancestors[walk.order]], np.zeros(count, np.int32), ancestry)
    clusters = np.column_stack([page.cluster_sizes, page.cluster_materials])
    sections = [
        np.concatenate([number_bytes(np.append(clusters, len(walk.moves))), walk.moves]),
        number_bytes(walk.references),
        number_bytes(ancestry),
    ]
    for values, is_linear in _on_grids(page, step):
        residuals = np.empty(values.shape[::-1], np.int64)
        _subtract_guesses(values[walk.order].astype(np.int64, "C"), walk.guides, is_linear, residuals)
        sections.append(number_bytes(residuals))
    present = sum(1 << bit for bit, name in enumerate(ATTRIBUTES) if getattr(page, name) is not None)
    head = PAGE_HEAD.pack(count, triangle_count, len(clusters), round(math.log2(step)), present)
    return head + deflated(sections, zlib.Z_RLE)


def _check(page: Page, step: float) -> None:
    count, sizes, steps = len(page.positions), page.cluster_sizes, page.positions.astype(np.float64) / step
    if not (0 < len(sizes) <= MOST_PAGE_CLUSTERS and count <= MOST_PAGE_VERTICES):
        raise ValueError(f"a page cannot have {len(sizes)} clusters and {count} vertices")
    if sizes.min() < 1 or sizes.max() > CLUSTER_TRIANGLES or sizes.sum() != len(page.triangles):
        raise ValueError("a page's clusters do not fit its triangles")
    if max(page.triangles.max(), page.ancestors.max()) >= count or page.cluster_materials.min() < 0:
        raise ValueError("a page has an index that is out of range")
    if math.frexp(step)[0] != 0.5 or (steps != np.rint(steps)).any() or np.abs(steps).max() >= VALUE_LIMIT:
        raise ValueError("a page's positions are not on the grid")


def _on_grids(page: Page, step: float) -> list[tuple[Array, bool]]:
    """Each attribute as whole numbers, and whether it runs on straight across an edge."""
    grids = [(page.positions.astype(np.float64) / step, True), (_on_octahedron(page.normals), False)]
    if page.uvs is not None:
        steps = np.nan_to_num(page.uvs).astype(np.float64) / UV_STEP
        grids.append((np.rint(steps).clip(1 - VALUE_LIMIT, VALUE_LIMIT - 1), True))
    if page.colors is not None:
        grids.append((page.colors, False))
    if page.tangents is not None:
        grids.append((np.column_stack([_on_octahedron(page.tangents[:, :3]), page.tangents[:, 3] < 0]), False))
    return grids


def _on_octahedron(directions: Array) -> Array:
    x, y, z = np.nan_to_num(directions).astype(np.float64).T
    total = np.maximum(np.abs(x) + np.abs(y) + np.abs(z), 1e-300)
    x, y = x / total, y / total
    unfolded = [np.where(z < 0, np.where(own < 0, -1, 1) * (1 - np.abs(other)), own) for own, other in ((x, y), (y, x))]
    steps: Array = np.rint(np.column_stack(unfolded) * DIRECTION_STEPS)
    return steps


@kernel
def _name_ancestors(triangles: I32_2D, ancestors: I32_1D, ranks: I32_1D, names: I64_1D) -> None:
    for vertex in range(len(ancestors)):
        names[vertex] = 0 if ancestors[vertex] == vertex else MOST_RANK + folded(ancestors[vertex] - vertex)
    for triangle in range(len(triangles)):
        for corner in range(3):
            vertex = triangles[triangle, corner]
            ranks[vertex] += 1
            if (
                names[vertex] > MOST_RANK >= ranks[vertex]
                and ancestors[vertex] == triangles[triangle, (corner + 1) % 3]
            ):
                names[vertex] = ranks[vertex]


@kernel
def _subtract_guesses(values: I64_2D, guides: I32_2D, is_linear: bool, residuals: I64_2D) -> None:
    for channel in range(values.shape[1]):
        for vertex in range(len(values)):
            guess = predicted(values, guides, vertex, channel, is_linear)
            residuals[channel, vertex] = folded(values[vertex, channel] - guess)
