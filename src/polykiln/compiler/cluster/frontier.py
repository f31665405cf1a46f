"""The clusters that no page holds yet: a whole surface, or a chunk of one, as far as it has been simplified."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.cluster.splitting import split_triangles
from polykiln.compiler.cluster.vertices import MATERIAL
from polykiln.core.arrays import F32_2D, I32_1D, I32_2D, Array
from polykiln.core.clusters import CLUSTER_TRIANGLES, NO_PAGE
from polykiln.geometry.unique_rows import unique_rows

# All but the size are those of the page that it was simplified from.
CLUSTER = np.dtype([("size", "i4"), ("source", "i8"), ("error", "f4"), ("sphere", "f4", 4), ("depth", "i4")])
# A triangle's trace: how far it overhangs the source, then the source's points that lie farthest from it, or NaN.
WITNESSES = 2
TRACE_WIDTH = 1 + 3 * WITNESSES


@dataclass(frozen=True, eq=False)
class Frontier:
    vertices: F32_2D  # see vertices.py
    triangles: I32_2D  # cluster after cluster
    traces: F32_2D
    clusters: Array

    @classmethod
    def of_source(cls, vertices: F32_2D, triangles: I32_2D) -> "Frontier":
        """Leaves out the triangles that have two corners at one point."""
        a, b, c = unique_rows(vertices[:, :3])[1][triangles].T
        triangles = triangles[(a != b) & (b != c) & (c != a)]
        traces = np.full((len(triangles), TRACE_WIDTH), np.nan, np.float32)
        traces[:, 0] = 0
        order, clusters = into_clusters(vertices, triangles)
        return cls(vertices, triangles.take(order, axis=0), traces, clusters)

    @classmethod
    def joined(cls, parts: Sequence["Frontier"]) -> "Frontier":
        vertices = np.concatenate([part.vertices for part in parts])
        kept, numbers = unique_rows(vertices)
        starts = np.cumsum([0] + [len(part.vertices) for part in parts])
        return cls(
            vertices.take(kept, axis=0),
            np.concatenate([numbers[start:].take(part.triangles) for part, start in zip(parts, starts, strict=False)]),
            np.concatenate([part.traces for part in parts]),
            np.concatenate([part.clusters for part in parts]),
        )

    def starts(self) -> Array:
        starts: Array = np.cumsum(self.clusters["size"]) - self.clusters["size"]
        return starts

    def take(self, clusters: Array, starts: Array) -> tuple["Frontier", I32_1D]:
        """Those clusters, over their own vertices in the order of first use; and what those vertices were."""
        chosen = self.clusters[clusters]
        ends = np.cumsum(chosen["size"])
        rows = np.arange(ends[-1]) + np.repeat(starts[clusters] - ends + chosen["size"], chosen["size"])
        corners = self.triangles.take(rows, axis=0).reshape(-1, 1)
        firsts, numbers = unique_rows(corners)
        used = corners.take(firsts)
        taken = Frontier(self.vertices.take(used, axis=0), numbers.reshape(-1, 3), self.traces.take(rows, 0), chosen)
        return taken, used


def into_clusters(vertices: F32_2D, triangles: I32_2D) -> tuple[I32_1D, Array]:
    """An order of the triangles, and clusters over it that have no source."""
    if len(triangles) == 0:
        return np.zeros(0, np.int32), np.zeros(0, CLUSTER)
    order, sizes = split_triangles(vertices, triangles, vertices[triangles[:, 0], MATERIAL], CLUSTER_TRIANGLES)
    clusters = np.zeros(len(sizes), CLUSTER)
    clusters["size"], clusters["source"], clusters["depth"] = sizes, NO_PAGE, -1
    return order, clusters
