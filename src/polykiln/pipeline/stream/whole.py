"""A mesh as pages that are all roots, so that it is never simplified. Collapses would only tear foliage."""

from collections.abc import Sequence

import numpy as np

from polykiln.compiler.cluster.frontier import into_clusters
from polykiln.compiler.cluster.vertices import MATERIAL, Columns, vertex_rows
from polykiln.core.arrays import F32_2D, F64_1D, Array
from polykiln.core.clusters import NO_PAGE, ClusteredModel, Hierarchy, Page
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import bounds_of

# One thread tests a page's clusters in turn.
_PAGE_CLUSTERS = 2


def whole_mesh(mesh: Mesh, materials: Sequence[Material], origin: F64_1D) -> ClusteredModel:
    """The mesh must be finite, and have normals."""
    columns = Columns.of(mesh)
    vertices, triangles = vertex_rows(mesh, columns.names)
    order, clusters = into_clusters(vertices, triangles)
    starts, triangles = np.cumsum([0, *clusters["size"]]), triangles[order]
    firsts = range(0, len(clusters), _PAGE_CLUSTERS)
    pages = [_page(vertices, triangles, starts[first : first + _PAGE_CLUSTERS + 1], columns) for first in firsts]
    spheres = np.array([_sphere_around(page.positions) for page in pages], np.float32)
    sizes = np.array([(len(page.positions), len(page.triangles), len(page.cluster_sizes)) for page in pages], np.int32)
    endless, nothing = np.full(len(pages), np.inf, np.float32), np.zeros(len(pages) + 1, np.int32)
    hierarchy = Hierarchy(endless, endless, spheres, spheres, nothing[1:], nothing, nothing[:0], *sizes.T)
    box = np.array(bounds_of(mesh.positions), np.float32)
    return ClusteredModel(hierarchy, pages.__getitem__, frozenset(columns.names), tuple(materials), box, origin)


def _page(vertices: F32_2D, triangles: Array, starts: Array, columns: Columns) -> Page:
    used, corners = np.unique(triangles[starts[0] : starts[-1]], return_inverse=True)
    return Page(
        ancestors=np.arange(len(used), dtype=np.uint16),
        triangles=corners.reshape(-1, 3).astype(np.uint16),
        cluster_sizes=np.diff(starts).astype(np.int32),
        cluster_materials=vertices[triangles[starts[:-1], 0], MATERIAL].astype(np.int32),
        cluster_sources=np.full(len(starts) - 1, NO_PAGE, np.int32),
        **columns.attributes(vertices[used]),
    )


def _sphere_around(points: F32_2D) -> Array:
    center = (points.min(axis=0) + points.max(axis=0)) / 2
    return np.append(center, 1.0001 * np.linalg.norm(points - center, axis=1).max())
