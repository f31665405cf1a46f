from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.geometry import triangulate as module
from polykiln.geometry.triangulate import as_polymesh, triangulate


def polygon(outline):
    flat = np.float32(outline)
    positions = np.column_stack([flat, np.zeros(len(flat), np.float32)]) if flat.shape[1] == 2 else flat
    return PolyMesh(
        positions=positions, corners=np.arange(len(flat), dtype=np.int32), face_starts=np.int32([0, len(flat)])
    )


def area_vectors(mesh):
    a, b, c = mesh.positions[mesh.faces].astype(float).transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


@pytest.mark.parametrize(
    ("outline", "faces"),
    [
        ([(0, 0), (1, 0), (1, 1), (0, 1)], [[0, 1, 2], [0, 2, 3]]),
        ([(-3, 0), (0, -1), (3, 0), (0, 1)], [[0, 1, 3], [1, 2, 3]]),
        ([(-1, 0), (0, 1), (1, 0), (0, 9)], [[0, 1, 3], [1, 2, 3]]),
    ],
    ids=["square", "shorter diagonal", "longer but unfolded"],
)
def test_quads(outline, faces):
    assert triangulate(polygon(outline)).faces.tolist() == faces


@pytest.mark.parametrize(
    ("outline", "area"),
    [
        ([(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)], 3),
        ([(0, 0), (1, 0), (2, 0), (3, 0), (3, 1), (0, 1)], 3),
        ([(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)], 8),
    ],
    ids=["concave", "collinear", "bridged hole"],
)
@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("direction", [1, -1])
def test_outlines_are_filled_exactly_once(outline, area, axis, direction):
    turned = np.roll(polygon(outline).positions, axis + 1, axis=1)[::direction].copy()
    areas = area_vectors(triangulate(polygon(turned)))[:, axis] * direction
    assert len(areas) == len(outline) - 2 and areas.min() > 0 and areas.sum() == area


@given(st.lists(st.integers(1, 50), min_size=5, max_size=80))
def test_no_triangle_of_a_star_is_folded(radii):
    angles = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
    areas = area_vectors(triangulate(polygon(np.column_stack([radii * np.cos(angles), radii * np.sin(angles)]))))[:, 2]
    assert areas.min() > -1e-4
    assert areas.sum() == pytest.approx(np.dot(radii, np.roll(radii, 1)) * np.sin(angles[1]) / 2, rel=1e-5)


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2, 1e30, np.nan, np.inf])] * 3), min_size=3, max_size=30))
def test_any_outline_gives_triangles_that_use_every_corner(outline):
    faces = triangulate(polygon(outline)).faces
    assert len(faces) == len(outline) - 2 and set(faces.ravel()) == set(range(len(outline)))


def test_attributes_and_materials_follow_across_tasks(monkeypatch):
    monkeypatch.setattr(module, "FACES_PER_TASK", 2)
    positions = np.random.default_rng(1).random((12, 3), np.float32)
    corners = np.arange(12, dtype=np.int32)
    polygons = PolyMesh(positions=positions, corners=corners, face_starts=np.int32([0, 4, 7, 12]))
    colors = Attribute(positions[::-1], corners[::-1].copy())
    mesh = triangulate(replace(polygons, colors=colors, material_ids=np.int32([5, -1, 2])))
    assert mesh.material_ids.tolist() == [5, 5, -1, 2, 2, 2]
    assert np.array_equal(mesh.colors.values[mesh.colors.indices], positions[mesh.faces])
    assert np.array_equal(triangulate(as_polymesh(mesh)).colors.indices, mesh.colors.indices)


def test_a_polygon_past_the_limit_is_refused():
    with pytest.raises(PolykilnError, match="100,001 corners"):
        triangulate(polygon(np.zeros((100_001, 2))))
