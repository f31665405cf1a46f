"""The part of the pools that is tessellated into in each frame."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from polykiln.gpu.context import Gpu
from polykiln.runtime.layouts import VERTEX
from polykiln.runtime.pieces import Pools, RasterState
from polykiln.runtime.tessellation.layouts import RUN, RUN_LENGTH
from polykiln.runtime.tessellation.palette import palette_words
from polykiln.runtime.words import Words

# A triangle has room in two lists: the view's, and one that the cascades share if theirs would not fit side by side.
INDICES_PER_TRIANGLE = 2 * 3


class Size(NamedTuple):
    """The most that a source makes in a frame."""

    vertices: int
    triangles: int
    tiles: int

    @property
    def runs(self) -> int:
        """Each tile's last may hold a single triangle."""
        return self.tiles - (self.tiles - self.triangles) // RUN_LENGTH

    @property
    def bytes_by_buffer(self) -> dict[str, int]:
        return {
            "vertices": self.vertices * VERTEX.dtype.itemsize,
            "indices": 4 * INDICES_PER_TRIANGLE * self.triangles,
            "laid": self.runs * RUN.dtype.itemsize,
        }


class Share(NamedTuple):
    """A source has vertices and streams of its own. The runs and the lists are common."""

    purpose: str  # that its memory counts under
    size: Size
    first_vertex: int
    first_stream: int


class Room:
    """Sources take their shares while the pools are laid out."""

    def __init__(self, gpu: Gpu, pools: Pools) -> None:
        self._largest_buffer, self._pools = gpu.largest_buffer, pools
        self.shares: list[Share] = []
        self.streams: list[RasterState] = []

    @cached_property
    def patterns(self) -> Words:
        """The palette, after which a source may add tables of its own."""
        words = Words()
        words.add(palette_words())
        return words

    @property
    def index_count(self) -> int:
        return INDICES_PER_TRIANGLE * sum(share.size.triangles for share in self.shares)

    @property
    def vertices_left(self) -> int:
        return self._largest_buffer // VERTEX.dtype.itemsize - self._pools.vertex_count

    @property
    def triangles_left(self) -> int:
        return (self._largest_buffer // 4 - self._pools.index_count - self.index_count) // INDICES_PER_TRIANGLE

    def take(self, purpose: str, size: Size, streams: Sequence[RasterState]) -> Share:
        self.shares.append(Share(purpose, size, self._pools.reserve_vertices(size.vertices), len(self.streams)))
        self.streams += streams
        return self.shares[-1]

    def reserve_lists(self) -> int:
        """Once every share is taken. Returns their first index."""
        return self._pools.reserve_indices(self.index_count)
