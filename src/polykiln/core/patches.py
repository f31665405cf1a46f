"""What a displaced mesh tells a tessellator about each triangle. docs/displacement.md gives the meaning."""

from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, I32_1D, U16_3D, Array

ERROR_SEGMENTS = (1, 2, 4, 8, 16, 32)
PATTERN_SEGMENTS = 8
PATTERN_POINTS = (PATTERN_SEGMENTS + 1) * (PATTERN_SEGMENTS + 2) // 2
WHOLE = 32_768  # a barycentric weight of one


def lattice(segments: int) -> Array:
    """The points of an evenly split triangle, as three whole weights that sum to `segments`: by third, then second."""
    third, second = np.nonzero(np.add.outer(*[np.arange(segments + 1)] * 2) <= segments)
    return np.stack([segments - second - third, second, third], axis=1)


def lattice_index(second: Array, third: Array, segments: int) -> Array:
    index: Array = third * (2 * segments + 3 - third) // 2 + second
    return index


def lattice_triangles(segments: int) -> Array:
    """Indices into `lattice`, wound as the whole triangle is."""
    upright, inverted = lattice(segments - 1)[:, None, 1:], lattice(segments - 2)[:, None, 1:]
    corners = np.concatenate(
        [upright + np.array([[0, 0], [1, 0], [0, 1]]), inverted + np.array([[1, 0], [1, 1], [0, 1]])]
    )
    return lattice_index(corners[..., 0], corners[..., 1], segments)


def lattice_cells(weights: F64_2D, segments: int) -> tuple[Array, F64_2D]:
    """The three places of the lattice round each point, and their shares. Beyond the triangle, these extrapolate."""
    inside = np.maximum(weights, 0)
    cells = (inside * (segments / inside.sum(axis=1, keepdims=True)) + 1e-9).astype(np.int64)
    # A point of the lattice lies in several cells. Take an upright one.
    on_lattice = np.flatnonzero(cells.sum(axis=1) == segments)
    cells[on_lattice, cells[on_lattice].argmax(axis=1)] -= 1
    is_inverted = cells.sum(axis=1, keepdims=True) < segments - 1
    shares = np.where(is_inverted, 1 - (weights * segments - cells), weights * segments - cells)
    second, third = (cells[:, at, None] + (is_inverted ^ (np.arange(3) == at)) for at in (1, 2))
    return lattice_index(second, third, segments), shares


@dataclass(frozen=True)
class Patches:
    # Per triangle: how far it strays from the displaced surface when split into each of ERROR_SEGMENTS, as a height.
    errors: F32_2D
    pattern_ids: I32_1D  # per triangle, into `patterns`; -1 for none
    patterns: U16_3D  # (count, PATTERN_POINTS, 3): where each point of the lattice goes, as weights that sum to WHOLE

    def take(self, faces: Array | slice) -> "Patches":
        """With only the patterns that those faces use."""
        used, numbers = np.unique(np.append(self.pattern_ids[faces], -1), return_inverse=True)
        return Patches(self.errors[faces], numbers[:-1].astype(np.int32) - 1, self.patterns[used[1:]])

    def swapped(self, order: tuple[int, int, int]) -> "Patches":
        """For faces whose corners become `corners[order]`, which exchanges two of them."""
        before = lattice(PATTERN_SEGMENTS)[:, order]
        points = lattice_index(before[:, 1], before[:, 2], PATTERN_SEGMENTS)
        return replace(self, patterns=np.ascontiguousarray(self.patterns[:, points][:, :, order]))

    @staticmethod
    def joined(parts: "list[Patches]") -> "Patches":
        firsts = np.cumsum([0, *(len(part.patterns) for part in parts)])
        ids = [
            np.where(part.pattern_ids < 0, -1, part.pattern_ids + at) for part, at in zip(parts, firsts, strict=False)
        ]
        return Patches(
            np.concatenate([part.errors for part in parts]),
            np.concatenate(ids, dtype=np.int32),
            np.concatenate([part.patterns for part in parts]),
        )
