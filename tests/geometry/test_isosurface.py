import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from shapes import box, joined, sheet, sphere

from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.isosurface import isosurface
from polykiln.geometry.voxels import distance_grid, wrap


def solid(positions, faces):
    mesh = trimesh.Trimesh(positions, faces, process=False)
    assert mesh.is_watertight and mesh.is_winding_consistent
    return mesh


def test_one_negative_sample_gives_an_octahedron():
    field = np.full((3, 3, 3), 3.0)
    field[1, 1, 1] = -1
    positions, faces = isosurface(field)
    assert sorted(map(tuple, positions - 1)) == sorted(map(tuple, np.r_[np.eye(3), -np.eye(3)] / 4))
    assert solid(positions, faces).volume == pytest.approx(4 / 3 / 4**3)


def test_a_field_of_one_sign_has_no_surface():
    positions, faces = isosurface(np.ones((3, 4, 5)))
    assert positions.shape == faces.shape == (0, 3)


def test_a_distance_field_gives_its_sphere():
    center = np.array([11.3, 12.1, 13.6])
    positions, faces = isosurface(np.linalg.norm(np.indices((24, 25, 27)).T - center, axis=-1).T - 9)
    assert np.abs(np.linalg.norm(positions - center, axis=1) - 9).max() < 0.02
    assert solid(positions, faces).volume == pytest.approx(4 / 3 * np.pi * 9**3, rel=0.01)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 1000))
def test_any_field_gives_a_closed_manifold(seed):
    # Nearly every case of a cube occurs, and so do samples of exactly zero.
    field = np.pad(np.random.default_rng(seed).integers(-2, 2, (12, 12, 12)).astype(float), 1, constant_values=1)
    positions, faces = isosurface(field)
    assert solid(positions, faces).volume > 0
    assert len(np.unique(positions, axis=0)) == len(positions)


def wrapped(mesh, radius):
    return solid(*wrap(distance_grid(build_bvh(mesh.positions, mesh.faces), 0.02, radius), radius))


def test_a_wrap_lies_on_the_surface_and_leaves_out_what_is_inside():
    result = wrapped(joined(box(), sphere(radius=0.1)), 1.6)
    assert result.body_count == 1
    assert result.volume == pytest.approx(0.5**3, rel=0.02)


def test_a_sheet_becomes_a_thin_slab():
    result = wrapped(sheet(), 1.6)
    assert result.euler_number == 2
    assert 0 < result.extents[2] <= 0.011


def test_the_ball_decides_which_gaps_are_bridged():
    pair = joined(*(box(size=(0.2, 0.3, 0.3), center=(x, 0, 0)) for x in (-0.14, 0.14)))
    assert [wrapped(pair, radius).body_count for radius in (1.0, 4.0)] == [2, 1]
