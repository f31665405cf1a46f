"""The two ways to cut the ground into patches."""

from typing import NamedTuple

from polykiln.geometry.patterns import Pattern
from polykiln.runtime.tessellation.palette import BISECTED_SQUARE, BISECTED_TRIANGLE, palette
from polykiln.runtime.tessellation.room import Size


class Way(NamedTuple):
    name: str
    stride: int  # in generations, from a split to its children
    growth: int  # the patches that a split adds, at most
    is_kept: bool  # whether a frame starts from the last one's splits
    pattern_number: int  # in the palette. It has a segment for each cell of a block

    @property
    def pattern(self) -> Pattern:
        return palette()[self.pattern_number]

    def size_of(self, split_count: int) -> Size:
        patches = self.growth * (1 + split_count)
        return Size(patches * len(self.pattern.points), patches * len(self.pattern.triangles), patches)

    def splits_within(self, byte_count: int) -> int:
        return max(byte_count // sum(self.size_of(0).bytes_by_buffer.values()), 2) - 1


WAYS = {
    way.name: way
    for way in (Way("quadtree", 2, 3, False, BISECTED_SQUARE), Way("bisection", 1, 2, True, BISECTED_TRIANGLE))
}
