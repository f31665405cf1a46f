from dataclasses import astuple, replace

import numpy as np
import pytest
import shapes

from polykiln.core.parallel import using_threads
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.measure.distance import surface_distance
from polykiln.measure.farthest import farthest_vertex_distance


def bvh_of(mesh):
    return build_bvh(mesh.positions, mesh.faces)


def distance(source, result):
    return surface_distance(source.positions, source.faces, bvh_of(source), result)


def test_a_surface_is_no_distance_from_itself():
    assert distance(shapes.sphere(), shapes.sphere()).max < 1e-7


def test_a_ramp_by_hand():
    """Heights are even from 0 to 0.005."""
    found = distance(shapes.sheet(8), shapes.sheet(1, lambda x, y: 0.01 * (x + 0.25)))
    assert astuple(found) == pytest.approx((0.0025, 0.005 / 3**0.5, 0.00495, 0.005), rel=0.01)


def test_a_missing_half_counts_either_way():
    whole = shapes.sheet(8)
    half = whole.take_faces(np.arange(64))
    for found in (distance(whole, half), distance(half, whole)):
        assert (found.mean, found.max) == pytest.approx((0.125 / 4, 0.25), rel=0.02)


def test_a_spike_too_thin_for_any_sample_shows_on_either_surface():
    needle = shapes.mesh_of([[0, 0, 0], [1e-6, 0, 0], [0, 0, 0.03]], [[0, 1, 2]])
    spiked = shapes.joined(shapes.sheet(50), needle)
    assert distance(spiked, shapes.sheet(1)).max == pytest.approx(0.03)
    assert distance(shapes.sheet(1), spiked).max == pytest.approx(0.03)


def test_unused_vertices_do_not_count():
    sheet = shapes.sheet(2)
    stray = shapes.mesh_of([*sheet.positions, [0, 0, 9]], sheet.faces)
    assert distance(stray, stray).max < 1e-7


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("seed", range(3))
def test_the_farthest_vertex_is_exact(threads, seed):
    high, low = shapes.sphere(5), shapes.sphere(2)
    high = replace(high, positions=high.positions + np.float32(np.random.default_rng(seed).normal(0, 1e-3, (10242, 3))))
    expected = closest_points(bvh_of(low), high.positions).distances.max()
    with using_threads(threads):
        assert farthest_vertex_distance(bvh_of(high), bvh_of(low), seed * expected / 3) == expected
