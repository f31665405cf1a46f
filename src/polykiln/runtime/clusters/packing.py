"""A page as words of the index pool, as shaders/pages.wgsl reads them.

A header, a row for each cluster, two words for each triangle, four for each vertex, then the vertices' attributes.
No word depends on where the page is put.
"""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, U16_1D, U16_2D, U32_1D, U32_2D, Array
from polykiln.core.clusters import NO_PAGE, ClusteredModel, Page
from polykiln.core.kernels import kernel
from polykiln.runtime.vertices import pack_directions

HEADER_WORDS, CLUSTER_WORDS, TRIANGLE_WORDS, VERTEX_WORDS = 12, 8, 2, 4
# In the order that a vertex has them, after its normal.
ATTRIBUTE_WORDS = {"uvs": 2, "colors": 1, "tangents": 1, "joints": 2, "weights": 2}
INDEX_BITS, BACK_BITS = 14, 13
IS_TWO_SIDED, IS_CUT_OUT, IS_FOLIAGE, MATERIAL_SHIFT = 1, 2, 4, 3


class Shelved(NamedTuple):
    """A model, with the numbers that its first page and its first material have among all models'."""

    model: ClusteredModel
    first_page: int
    first_material: int


def word_counts(model: ClusteredModel) -> Array:
    """Of each page."""
    pages = model.hierarchy
    counts: Array = (
        HEADER_WORDS
        + CLUSTER_WORDS * pages.cluster_counts.astype(np.int64)
        + TRIANGLE_WORDS * pages.triangle_counts
        + (VERTEX_WORDS + _stride(model)) * pages.vertex_counts
    )
    return counts


def page_words(shelved: Shelved, number: int) -> U32_1D:
    """Reads that page of the model."""
    model, pages = shelved.model, shelved.model.hierarchy
    page, stride = model.read_page(number), _stride(model)
    first_triangle = HEADER_WORDS + CLUSTER_WORDS * len(page.cluster_sizes)
    first_vertex = first_triangle + TRIANGLE_WORDS * len(page.triangles)
    first_attribute = first_vertex + VERTEX_WORDS * len(page.positions)
    words = np.empty(first_attribute + stride * len(page.positions), np.uint32)
    floats = words.view(np.float32)
    present = sum(1 << bit for bit, name in enumerate(ATTRIBUTE_WORDS) if name in model.attributes)
    words[:4] = shelved.first_page + number, first_vertex, first_attribute, stride << 8 | present
    floats[4:8], floats[8:10] = pages.spheres[number], (pages.errors[number], pages.morph_errors[number])
    words[10:12] = len(page.cluster_sizes), pages.depths[number]
    clusters = words[HEADER_WORDS:first_triangle].reshape(-1, CLUSTER_WORDS)
    clusters[:, 4] = np.where(page.cluster_sources == NO_PAGE, NO_PAGE, page.cluster_sources + shelved.first_page)
    clusters[:, 7] = [material_word(shelved, each) for each in page.cluster_materials.tolist()]
    _pack_shape(page.positions, page.ancestors, page.triangles, page.cluster_sizes, words, floats)
    _pack_attributes(page, model.attributes, words[first_attribute:].reshape(-1, stride))
    return words


def _stride(model: ClusteredModel) -> int:
    return 1 + sum(ATTRIBUTE_WORDS[name] for name in model.attributes)


def material_word(shelved: Shelved, number: int) -> int:
    material = shelved.model.materials[number]
    flags = IS_TWO_SIDED * (material.double_sided is not False) | IS_CUT_OUT * (material.alpha_mode != "opaque")
    return (shelved.first_material + number) << MATERIAL_SHIFT | flags | IS_FOLIAGE * (number in shelved.model.foliage)


def _pack_attributes(page: Page, names: frozenset[str], rows: U32_2D) -> None:
    rows[:, 0], start = pack_directions(page.normals), 1
    for name in (name for name in ATTRIBUTE_WORDS if name in names):
        values = getattr(page, name)
        if name == "tangents":
            values = (pack_directions(values[:, :3]) & ~np.uint32(1) | (values[:, 3] < 0))[:, None]
        elif name == "weights":
            values = np.rint(values * 65535).astype(np.uint16)
        rows[:, start : start + ATTRIBUTE_WORDS[name]] = np.ascontiguousarray(values).view(np.uint32)
        start += ATTRIBUTE_WORDS[name]


@kernel
def _pack_shape(
    positions: F32_2D, ancestors: U16_1D, triangles: U16_2D, sizes: I32_1D, words: U32_1D, floats: F32_1D
) -> None:
    """A cluster's sphere takes in its vertices' ancestors, since it morphs towards them."""
    first_triangle = HEADER_WORDS + CLUSTER_WORDS * len(sizes)
    start = 0
    for cluster in range(len(sizes)):
        row, stop = HEADER_WORDS + CLUSTER_WORDS * cluster, start + sizes[cluster]
        for axis in range(3):
            low, high = np.inf, -np.inf
            for corner in range(3 * start, 3 * stop):
                vertex = triangles[corner // 3, corner % 3]
                own, later = positions[vertex, axis], positions[ancestors[vertex], axis]
                low, high = min(low, own, later), max(high, own, later)
            floats[row + axis] = (low + high) / 2
        farthest = 0.0
        for corner in range(3 * start, 3 * stop):
            vertex = triangles[corner // 3, corner % 3]
            for each in (vertex, ancestors[vertex]):
                squared = 0.0
                for axis in range(3):
                    squared += (np.float64(positions[each, axis]) - floats[row + axis]) ** 2
                farthest = max(farthest, squared)
        floats[row + 3] = np.sqrt(farthest)
        words[row + 5], words[row + 6] = first_triangle + TRIANGLE_WORDS * start - row, sizes[cluster]
        for triangle in range(start, stop):
            at = first_triangle + TRIANGLE_WORDS * triangle
            words[at] = triangles[triangle, 0] | triangles[triangle, 1] << INDEX_BITS
            words[at + 1] = triangles[triangle, 2] | at // 2 << INDEX_BITS | cluster << INDEX_BITS + BACK_BITS
        start = stop
    for vertex in range(len(positions)):
        at = first_triangle + TRIANGLE_WORDS * len(triangles) + VERTEX_WORDS * vertex
        for axis in range(3):
            floats[at + axis] = positions[vertex, axis]
        words[at + 3] = ancestors[vertex]
