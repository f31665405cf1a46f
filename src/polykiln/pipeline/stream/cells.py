"""Space cut into cells of about as many triangles each, and the points at which their chunks meet."""

from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, F32_3D, I32_1D, I32_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.unique_rows import unique_rows

# The most that a chunk holds, give or take the sample's luck. It decides the working memory, and the file's bytes.
CHUNK_TRIANGLES = 1 << 18
_SAMPLES_TO_A_CELL = 1024


class Cells(NamedTuple):
    """A full binary tree, whose root is node 1. Its leaves are the cells, so those under any node are in a row."""

    axes: I32_1D
    planes: F32_1D

    @classmethod
    def around(cls, sample: F32_2D, triangles: int) -> "Cells":
        count = _cell_count(triangles)
        cells, parts = cls(np.zeros(count, np.int32), np.zeros(count, np.float32)), {1: sample}
        for node in range(1, count):
            points = parts.pop(node)
            if len(points):
                cells.axes[node] = np.ptp(points, axis=0).argmax()
                cells.planes[node] = np.median(points[:, cells.axes[node]])
            is_above = points[:, cells.axes[node]] >= cells.planes[node]
            parts[2 * node], parts[2 * node + 1] = points[~is_above], points[is_above]
        return cells

    def of(self, points: Array) -> I32_1D:
        found = np.empty(points.size // 3, np.int32)
        run_ranges(_descend, len(found), self, np.ascontiguousarray(points).reshape(-1, 3), found)
        return found.reshape(points.shape[:-1])


def sample_stride(triangles: int) -> int:
    return max(triangles // (_SAMPLES_TO_A_CELL * _cell_count(triangles)), 1)


def _cell_count(triangles: int) -> int:
    return 1 << ((triangles - 1) // CHUNK_TRIANGLES).bit_length()


def owners_of(corner_cells: I32_2D) -> tuple[I32_1D, Array]:
    """Each triangle's chunk, which is the lowest of its corners' cells, and whether it straddles several."""
    a, b, c = corner_cells.T
    return np.minimum(np.minimum(a, b), c), (a != b) | (b != c)


class Rim(NamedTuple):
    """The points that several chunks may share, each with the first of those chunks and the last."""

    points: F32_2D
    firsts: I32_1D
    lasts: I32_1D

    @classmethod
    def of(cls, straddling: F32_3D, cells: Cells) -> "Rim":
        """From the corners of every triangle that straddles cells."""
        corner_cells = cells.of(straddling)
        owners = np.repeat(owners_of(corner_cells)[0], 3)
        is_foreign = corner_cells.reshape(-1) != owners
        points = straddling.reshape(-1, 3)[is_foreign]
        kept, numbers = unique_rows(points)
        lasts = corner_cells.reshape(-1)[is_foreign][kept]
        firsts = lasts.copy()
        np.minimum.at(firsts, numbers, owners[is_foreign])
        return cls(points[kept], firsts, lasts)

    def pinned(self, chunks: range) -> F32_2D:
        """Those that these chunks may share with any other."""
        touches = (self.firsts < chunks.stop) & (self.lasts >= chunks.start)
        points: F32_2D = self.points[touches & ((self.firsts < chunks.start) | (self.lasts >= chunks.stop))]
        return points


@kernel
def _descend(start: int, stop: int, cells: Cells, points: F32_2D, found: I32_1D) -> None:
    for point in range(start, stop):
        node = 1
        while node < len(cells.axes):
            node = 2 * node + (points[point, cells.axes[node]] >= cells.planes[node])
        found[point] = node - len(cells.axes)
