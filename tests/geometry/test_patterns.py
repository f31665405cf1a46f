import itertools

import numpy as np
import pytest

from polykiln.geometry.patterns import bisected_pattern, even_pattern, stitched_pattern


def areas(pattern):
    a, b, c = np.moveaxis(pattern.points[pattern.triangles], 1, 0)
    return (b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]


def triangle_set(corners):
    return {frozenset(map(tuple, each)) for each in corners.tolist() if len(set(map(tuple, each))) == 3}


def test_two_segments_with_one_edge_left_whole():
    pattern = stitched_pattern(2, (1, 2, 2))
    expected = [[(0, 0), (2, 0), (2, 1)], [(0, 0), (2, 1), (1, 1)], [(1, 1), (2, 1), (2, 2)]]
    assert triangle_set(pattern.points[pattern.triangles]) == triangle_set(np.array(expected))


@pytest.mark.parametrize("segments", [1, 2, 3, 7, 16])
def test_an_even_pattern_has_equal_triangles(segments):
    assert areas(even_pattern(segments)).tolist() == [1] * segments**2


def test_a_stitched_pattern_covers_its_triangle_once_with_the_segments_asked_for():
    for edges in itertools.product((8, 16), repeat=3):
        pattern = stitched_pattern(16, edges)
        assert np.count_nonzero(areas(pattern) <= 0) == (edges[1:] == (8, 8))
        assert areas(pattern).min() >= 0
        assert areas(pattern).sum() == 16**2
        i, j = pattern.points.T
        for along, count in zip((i[j == 0], j[i == 16], i[i == j]), edges, strict=True):
            assert sorted(along) == list(range(0, 17, 16 // count))


def test_rounding_down_gives_the_pattern_half_as_fine():
    for edges in itertools.product((4, 8), repeat=3):
        fine, coarse = stitched_pattern(8, edges), even_pattern(4)
        assert triangle_set(fine.points[fine.triangles] // 2) == triangle_set(coarse.points[coarse.triangles])


def test_a_right_triangle_bisected_twice():
    pattern = bisected_pattern(2, is_square=False)
    round_the_middle = [(2, 0), (1, 0), (0, 0), (0, 1), (0, 2)]
    expected = [[(1, 1), *pair] for pair in itertools.pairwise(round_the_middle)]
    assert triangle_set(pattern.points[pattern.triangles]) == triangle_set(np.array(expected))


@pytest.mark.parametrize("is_square", [False, True])
def test_bisected_triangles_are_wound_alike_and_each_touches_the_last(is_square):
    pattern = bisected_pattern(16, is_square=is_square)
    assert areas(pattern).tolist() == [-1] * 256 * (1 + is_square)
    assert all(set(one) & set(other) for one, other in itertools.pairwise(pattern.triangles.tolist()))
