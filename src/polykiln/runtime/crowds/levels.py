"""A character's mesh levels as pages. Each is a root: error means little once a mesh bends."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.clusters import CLUSTER_TRIANGLES, MOST_PAGE_CLUSTERS, NO_PAGE, ClusteredModel, Hierarchy, Page
from polykiln.runtime.crowds.figure import Body, Figure


def page_clusters(body: Body) -> list[Array]:
    """For each page, where each of its clusters starts among the triangles, and where the last ends."""
    ends = [0, *(np.flatnonzero(np.diff(body.materials)) + 1), len(body.materials)]
    starts = np.concatenate([*map(np.arange, ends, ends[1:], [CLUSTER_TRIANGLES] * len(ends)), ends[-1:]])
    return [starts[at : at + MOST_PAGE_CLUSTERS + 1] for at in range(0, len(starts) - 1, MOST_PAGE_CLUSTERS)]


def paged(figure: Figure, body: Body) -> ClusteredModel:
    pages = [_page(body, starts) for starts in page_clusters(body)]
    count = len(pages)
    spheres = np.tile(figure.sphere.astype(np.float32), (count, 1))
    sizes = np.array([(len(page.positions), len(page.triangles), len(page.cluster_sizes)) for page in pages], np.int32)
    endless = np.full(count, np.inf, np.float32)
    nothing = np.zeros(count + 1, np.int32)
    hierarchy = Hierarchy(endless, endless, spheres, spheres, nothing[1:], nothing, nothing[:0], *sizes.T)
    attributes = frozenset({*body.others, "joints", "weights"})
    return ClusteredModel(hierarchy, pages.__getitem__, attributes, figure.materials, figure.box, figure.scene.origin)


def _page(body: Body, starts: Array) -> Page:
    vertices, corners = np.unique(body.triangles[starts[0] : starts[-1]], return_inverse=True)
    return Page(
        body.positions[vertices],
        body.normals[vertices],
        np.arange(len(vertices), dtype=np.uint16),
        corners.reshape(-1, 3).astype(np.uint16),
        np.diff(starts).astype(np.int32),
        body.materials[starts[:-1]],
        np.full(len(starts) - 1, NO_PAGE, np.int32),
        joints=body.joints[vertices],
        weights=body.weights[vertices],
        **{name: rows[vertices] for name, rows in body.others.items()},
    )
