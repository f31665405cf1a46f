from dataclasses import replace

import numpy as np
import pytest
from shapes import box, mesh_of, sheet, sphere

from polykiln.compiler.displace import fit_base, with_slits_closed
from polykiln.compiler.displace.directions import cones_of, directions_of
from polykiln.compiler.displace.errors import measure_patches
from polykiln.compiler.simplify.locks import border_edges
from polykiln.core.material import Displacement, Image, Material, Texture
from polykiln.core.mesh import Attribute, Shell
from polykiln.core.patches import WHOLE, lattice, lattice_triangles
from polykiln.formats.images import decode_image
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.displacing import DisplacedSurface
from polykiln.geometry.sampling import face_normals

NONE = np.zeros(0, int)


def test_a_cube_s_directions_are_its_diagonals_however_its_sides_are_split():
    cube = box()
    axes, visibilities = cones_of(cube.positions, cube.faces)
    assert axes == pytest.approx(np.sign(cube.positions) / 3**0.5, abs=0.01)
    assert visibilities == pytest.approx(3**-0.5, abs=0.01)


def test_two_parts_share_the_directions_of_their_border():
    ball = sphere(1)
    is_top = ball.positions[ball.faces, 1].mean(axis=1) > 0
    halves = mesh_of(np.tile(ball.positions, (2, 1)), ball.faces + len(ball.positions) * is_top[:, None])
    assert directions_of(halves)[halves.faces] == pytest.approx(directions_of(ball)[ball.faces], abs=1e-6)


def closed(base, source, locked=NONE):
    return with_slits_closed(base, build_bvh(source.positions, source.faces), locked)


def test_slits_are_closed_where_the_source_has_a_surface_unless_they_are_locked():
    base, source = (mesh_of(ball.positions / 16, ball.faces) for ball in (sphere(2), sphere(4)))
    # Two of them touch at a corner.
    fan = np.flatnonzero((base.faces == 50).any(axis=1))
    opposite = fan[np.isin(base.faces[fan], base.faces[fan[0]]).sum(axis=1) == 1][0]
    pair = np.flatnonzero(
        np.isin(base.faces, base.faces[base.positions[base.faces[:, 0], 1].argmin(), :2]).sum(axis=1) == 2
    )
    holed = base.take_faces(np.setdiff1d(np.arange(len(base.faces)), [fan[0], opposite, *pair]))
    mended = closed(holed, source)
    assert len(border_edges(holed)) == 10
    assert len(border_edges(mended)) == 0
    assert (np.vecdot(face_normals(mended.positions, mended.faces), mended.positions[mended.faces[:, 0]]) > 0).all()
    assert len(border_edges(closed(holed, source, np.array([50])))) == 6


def test_a_true_hole_and_a_small_card_stay_open():
    flat = sheet(64)
    holed = flat.take_faces(
        np.abs(flat.positions[flat.faces].mean(axis=1) - flat.positions.mean(axis=0)).max(axis=1) > 1 / 64
    )
    card = mesh_of(sheet(2).positions / 100, sheet(2).faces)
    assert closed(holed, holed) is holed
    assert closed(card, card) is card


def test_a_folded_base_is_unfolded_unless_it_is_locked():
    flat, bumpy = sheet(4), sheet(32, lambda x, y: 0.002 * np.sin(90 * x))
    positions = flat.positions.copy()
    positions[12, 0] += 0.16
    folded, source = replace(flat, positions=positions), build_bvh(bumpy.positions, bumpy.faces)
    assert face_normals(positions, flat.faces)[:, 2].min() < 0
    assert face_normals(fit_base(folded, source, NONE).positions, flat.faces)[:, 2].min() > 0.5
    assert np.array_equal(fit_base(folded, source, np.arange(25)).positions, positions)
    assert np.array_equal(fit_base(flat, source, NONE).positions, flat.positions)


def triangle_under(heights):
    mesh = mesh_of([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]], shell=Shell(np.float32([[0, 0, 1]] * 3)))
    pixels = np.uint16(65535 * heights(*np.meshgrid(*[(np.arange(512) + 0.5) / 512] * 2)))[:, :, None]
    layer = Displacement(Texture(Image("h", pixels=pixels), wrap=("clamp", "clamp")), scale=0.1)
    mesh = replace(mesh, uv_sets=(Attribute(mesh.positions[:, :2].copy()),))
    return DisplacedSurface(mesh, [Material(displacements=(layer,))], decode_image)


def test_a_parabola_s_error_falls_with_the_square_of_the_rate():
    (errors,) = measure_patches(triangle_under(lambda u, v: 4 * u * (1 - u))).errors
    assert errors[:3] == pytest.approx([0.1, 0.025, 0.00625], rel=0.1)
    assert (np.diff(errors) <= 0).all()


def test_a_pattern_moves_points_onto_a_ridge_and_folds_nothing():
    def ridge(u, v):
        return np.maximum(1 - 8 * np.abs(u - 0.31), 0) * np.clip(8 * np.minimum(v, 1 - u - v), 0, 1)

    (pattern,) = measure_patches(triangle_under(ridge)).patterns / WHOLE
    even = lattice(8) / 8
    is_edge = (even == 0).any(axis=1)
    assert ridge(*even[:, 1:].T).max() < 0.65 < 0.85 < ridge(*pattern[:, 1:].T).max()
    assert np.array_equal(pattern[is_edge], even[is_edge])
    assert np.linalg.det(pattern[lattice_triangles(8)]).min() > 0.25 / 64
