"""The oracle must be able to fail."""

from dataclasses import replace

import numpy as np
import pytest
from atlas_oracle import overlap_and_gap, stretch, uv_areas
from shapes import mesh_of

from polykiln.core.mesh import Attribute

CORNER = np.array([[0, 0], [0, 0.25], [0.25, 0]])


def atlas_of(*triangles):
    uvs = np.concatenate(triangles).astype(np.float32)
    mesh = mesh_of(np.c_[uvs, np.zeros(len(uvs))], np.arange(len(uvs)).reshape(-1, 3))
    return replace(mesh, uv_sets=(Attribute(uvs),))


@pytest.mark.parametrize(
    ("shift", "depth", "gap"),
    [((0.3125, 0), 0, 0.0625), ((0.1875, 0.1875), 0, 0.125 / 2**0.5), ((0.125, 0), 0.125 / 2**0.5, 0)],
)
def test_two_triangles(shift, depth, gap):
    assert overlap_and_gap(atlas_of(CORNER, CORNER + shift), 0.1) == pytest.approx((depth, gap))


def test_a_triangle_inside_another_overlaps_it_unless_in_another_atlas():
    mesh = atlas_of(CORNER, CORNER / 4 + 0.05)
    assert overlap_and_gap(mesh, 0.1)[0] > 0.05
    assert overlap_and_gap(replace(mesh, material_ids=np.int32([0, 1])), 0.1) == (0, 0.1)


def test_a_mirrored_face_has_negative_area():
    assert uv_areas(atlas_of(CORNER, CORNER[::-1])).tolist() == [1 / 32, -1 / 32]


def test_stretch_of_a_face_that_is_four_times_too_long():
    mesh = atlas_of(CORNER)
    assert stretch(replace(mesh, positions=mesh.positions * np.float32([4, 1, 1]))) == pytest.approx((17 / 8) ** 0.5)
