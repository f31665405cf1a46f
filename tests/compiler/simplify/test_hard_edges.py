from dataclasses import replace

import numpy as np
import pytest
import trimesh
from shapes import box, mesh_of, sphere

from polykiln.compiler.simplify import simplify
from polykiln.compiler.simplify.hard_edges import reduced_normals
from polykiln.geometry.normals import shading_normals


def leans_deg(mesh, normals):
    """Per face: its area, and how far its corners' normals lean from its own."""
    shape = trimesh.Trimesh(mesh.positions, mesh.faces, process=False)
    cosines = np.vecdot(normals.values[normals.rows(mesh.faces)], shape.face_normals[:, None])
    return shape.area_faces, np.degrees(np.arccos(cosines.clip(max=1))).max(1)


def washer():
    """Its flat faces are long thin triangles between narrow fillets."""
    turns = np.linspace(0, np.pi / 2, 5)
    corners = [(0.25, 0.02), (0.1, 0.02), (0.1, -0.02), (0.25, -0.02)]
    arcs = [
        center + 0.0005 * np.c_[np.cos(turns + k * np.pi / 2), np.sin(turns + k * np.pi / 2)]
        for k, center in enumerate(corners)
    ]
    shape = trimesh.creation.revolve(np.vstack([*arcs, arcs[0][:1]]), sections=2000)
    return mesh_of(shape.vertices, shape.faces)


def test_a_reduced_box_has_hard_edges():
    reduced = simplify(box(3), triangles=12)
    assert leans_deg(reduced, reduced.normals)[1].max() < 0.1


@pytest.mark.parametrize("radius", [0.01, 0.04])
def test_a_box_that_loses_its_bevels_keeps_its_walls_in_their_planes(radius):
    ball, half = trimesh.creation.icosphere(2).vertices, np.array([0.38, 0.27, 0.19])
    octants = np.sign(trimesh.creation.box().vertices)
    points = [signs * (half - radius) + radius * ball[(ball * signs > -1e-9).all(axis=1)] for signs in octants]
    shape = trimesh.convex.convex_hull(np.vstack(points))
    reduced = simplify(mesh_of(shape.vertices, shape.faces), triangles=12)
    np.testing.assert_allclose(np.abs(reduced.positions), np.tile(half, (8, 1)), atol=5e-4)


def shaded(mesh):
    return replace(mesh, normals=shading_normals(mesh, 40))


def test_sides_too_small_to_be_walls_are_kept_flat_if_the_source_is():
    reduced = simplify(shaded(box(3, size=(0.02, 0.02, 0.02))), triangles=12)
    assert leans_deg(reduced, reduced.normals)[1].max() < 0.1


def test_the_same_sides_stay_smooth_if_they_stand_for_a_ball():
    normals = reduced_normals(box(size=(0.02, 0.02, 0.02)), shaded(sphere(3, radius=0.012)))
    assert normals.indices is None


def test_a_few_bent_faces_are_not_worth_their_seams():
    ball, speck = sphere(4, radius=0.1), box(size=(0.008, 0.008, 0.008), center=(0.2, 0, 0))
    both = mesh_of(np.r_[ball.positions, speck.positions], np.r_[ball.faces, speck.faces + len(ball.positions)])
    assert reduced_normals(speck, shaded(speck)).indices is not None
    assert reduced_normals(both, shaded(both)).indices is None


def test_a_reduced_ball_has_none():
    assert simplify(shaded(sphere(4)), triangles=200).normals.indices is None


@pytest.mark.parametrize("is_reduced", [False, True])
def test_a_narrow_fillet_does_not_bend_the_wall_beside_it(is_reduced):
    mesh = simplify(washer(), triangles=2000) if is_reduced else washer()
    areas, leans = leans_deg(mesh, mesh.normals or shading_normals(mesh))
    is_level = np.ptp(mesh.positions[mesh.faces, 2], axis=1) < 2e-4
    assert np.average(leans[is_level], weights=areas[is_level]) < 0.2
