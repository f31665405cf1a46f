"""A model as a hierarchy of clusters, in pages. docs/streaming.md gives the rule that picks a cut through it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F64_1D, F64_2D, I32_1D, U8_2D, U8_3D, U16_1D, U16_2D, Array
from polykiln.core.material import Material

CLUSTER_TRIANGLES = 128
MOST_PAGE_CLUSTERS, MOST_PAGE_VERTICES = 32, 1 << 14
NO_PAGE = -1


@dataclass(frozen=True, eq=False)
class Page:
    """A group of clusters that was simplified as one, with its border locked. They share its vertices."""

    positions: F32_2D
    normals: F32_2D
    # For each vertex, the one that it collapses into, which is its own ancestor. That one may be in no triangle.
    ancestors: U16_1D
    triangles: U16_2D  # cluster after cluster
    cluster_sizes: I32_1D
    cluster_materials: I32_1D
    cluster_sources: I32_1D  # the page that each was simplified from, or `NO_PAGE` for the source's own triangles
    uvs: F32_2D | None = None
    colors: U8_2D | None = None  # the square roots of linear RGB, and alpha
    tangents: F32_2D | None = None  # with the bitangent's sign. Without them, each triangle's follow from its UVs
    joints: U16_2D | None = None  # four to a vertex. Only a crowd's pages have these two, and no file does
    weights: F32_2D | None = None


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A row for each page, by falling error, so that every page comes after its parents.

    A page's parents hold the clusters that were simplified from it. A root has none, and is never simplified.
    """

    errors: F32_1D  # how far its simplified form strays from the source; infinite for a root
    morph_errors: F32_1D  # at which it begins to morph: above any of its children's errors, and below its own
    spheres: F32_2D  # the centre and radius that its error is seen from. Each holds its children's, and its own bounds
    bounds: F32_2D  # a tight sphere round its vertices
    depths: I32_1D  # the most simplifications that lie behind any of its clusters
    parent_starts: I32_1D  # one more than there are pages
    parents: I32_1D
    vertex_counts: I32_1D
    triangle_counts: I32_1D
    cluster_counts: I32_1D

    def __len__(self) -> int:
        return len(self.errors)


@dataclass(frozen=True, eq=False)
class ImpostorFrames:
    """The octahedral impostor of docs/far-levels.md."""

    model_from_ball: F64_2D
    grid: int
    colors: U8_3D  # sRGB, and coverage
    normals: U8_3D  # and heights
    screen_coverage: float  # below which it is true to a pixel


@dataclass(frozen=True, eq=False)
class ClusteredModel:
    """Lengths are in metres, from `origin`."""

    hierarchy: Hierarchy
    # From any thread. It raises `PolykilnError` for a page that is damaged.
    read_page: Callable[[int], Page]
    attributes: frozenset[str]  # the names of the optional fields that every page has
    materials: tuple[Material, ...]
    box: Array  # the lowest corner and the highest
    origin: F64_1D = field(default_factory=lambda: np.zeros(3))
    is_on_disk: bool = False  # if not, reading a page costs nothing
    foliage: frozenset[int] = frozenset()  # the materials that are leaves or blades, which are lit alike on both sides
    impostor: ImpostorFrames | None = None  # which is drawn in place of the pages, in the first material
