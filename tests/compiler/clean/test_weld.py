from dataclasses import replace

import numpy as np
import pytest
import shapes

from polykiln.compiler.clean import clean
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Morph, Skin


def cleaned(mesh, materials=()):
    return clean(mesh, materials).mesh


def soup_of(mesh):
    return shapes.mesh_of(mesh.positions[mesh.faces.reshape(-1)], np.arange(mesh.faces.size).reshape(-1, 3))


def split_by(mesh, labels):
    """Faces with different labels share no vertex, as at the seams of a glTF file."""
    keys, faces = np.unique(mesh.faces + np.asarray(labels)[:, None] * len(mesh.positions), return_inverse=True)
    return shapes.mesh_of(mesh.positions[keys % len(mesh.positions)], faces.reshape(-1, 3))


def split_box(center=(0, 0, 0)):
    box = shapes.box(center=center)
    a, b, c = box.positions[box.faces.T]
    return split_by(box, np.unique(np.sign(np.cross(b - a, c - a)) + 0.0, axis=0, return_inverse=True)[1].reshape(-1))


def is_closed(mesh):
    return (shapes.edge_uses(mesh.faces) == 2).all()


def lathed_sphere():
    polar, turn = np.meshgrid(np.linspace(0, np.pi, 9), np.linspace(0, 2 * np.pi, 9))
    points = np.stack([np.sin(polar) * np.cos(turn), np.sin(polar) * np.sin(turn), np.cos(polar)], -1)
    return shapes.mesh_of(points.reshape(-1, 3), shapes.sheet(8).faces)


def test_a_clean_mesh_keeps_its_arrays():
    sphere = shapes.sphere()
    result = cleaned(sphere)
    assert result.positions is sphere.positions
    assert result.faces is sphere.faces


def test_a_soup_is_closed_and_keeps_its_faces_in_order():
    sphere = shapes.sphere()
    result = cleaned(soup_of(sphere))
    assert len(result.positions) == len(sphere.positions)
    assert np.array_equal(result.positions[result.faces], sphere.positions[sphere.faces])


def test_minus_zero_welds_with_zero():
    square = shapes.mesh_of(
        [[0, 0, 0], [1, 0, 0], [0, 1, 0], [-0.0, 1, 0], [1, -0.0, -0.0], [1, 1, 0]], [[0, 1, 2], [3, 4, 5]]
    )
    assert cleaned(square).faces.tolist() == [[0, 1, 2], [2, 1, 3]]


@pytest.mark.parametrize("seed", range(4))
def test_any_seams_are_sewn(seed):
    torus = shapes.torus(12, 8)
    result = cleaned(split_by(torus, np.random.default_rng(seed).integers(0, 2 + seed, len(torus.faces))))
    assert len(result.positions) == len(torus.positions)
    assert is_closed(result)


def test_a_seam_survives_in_the_attributes_that_differ_across_it():
    box = split_box()
    uvs = np.random.default_rng(0).random((24, 2), np.float32)
    result = cleaned(replace(box, uv_sets=(Attribute(uvs),), colors=Attribute(box.positions + 0.5)))
    assert len(result.positions) == 8
    assert np.array_equal(result.uv_sets[0].values[result.uv_sets[0].indices], uvs[box.faces])
    assert result.colors.indices is None
    assert np.array_equal(result.colors.values, result.positions + 0.5)


def test_closed_lips_stay_apart():
    lips = shapes.joined(shapes.box(2), shapes.box(2, center=(0, 0.5, 0)))
    result = cleaned(lips)
    assert (len(result.positions), len(result.faces)) == (len(lips.positions), len(lips.faces))
    assert is_closed(result)


@pytest.mark.parametrize("center", [(0, 0.5, 0), (0.5, 0.5, 0), (0.5, 0.5, 0.5)], ids=["face", "edge", "corner"])
def test_solids_stay_apart_where_their_seams_touch(center):
    result = cleaned(shapes.joined(split_box(), split_box(center)))
    assert (len(result.positions), len(result.faces)) == (16, 24)
    assert is_closed(result)


def test_open_lips_that_are_pressed_together_stay_apart():
    positions = [[0, 0, 0], [1, 0, 0], [1, 0.02, 1], [0, 0.02, 1], [0, 0, 0], [1, 0, 0], [1, -0.02, 1], [0, -0.02, 1]]
    assert len(cleaned(shapes.mesh_of(positions, [[0, 1, 2], [0, 2, 3], [4, 6, 5], [4, 7, 6]])).positions) == 8


def test_both_sides_of_a_single_sided_sheet_are_sewn_apart():
    front = split_by(shapes.sheet(2), [0, 0, 1, 1, 0, 0, 1, 1])
    result = cleaned(shapes.joined(front, replace(front, faces=front.faces[:, ::-1])), [Material(double_sided=False)])
    assert (len(result.positions), len(result.faces)) == (18, 16)
    assert shapes.edge_uses(result.faces).max() == 2


def test_parts_never_share_vertices():
    sheet = shapes.sheet(2)
    result = cleaned(replace(sheet, part_ids=np.array([0, 0, 1, 1, 0, 0, 1, 1], np.int32)))
    assert len(result.positions) == 12
    assert not set(result.faces[result.part_ids == 0].flat) & set(result.faces[result.part_ids == 1].flat)


@pytest.mark.parametrize("motion", ["skin", "morph"])
def test_vertices_that_move_differently_stay_apart(motion):
    halves = split_by(shapes.sheet(2), [0, 0, 1, 1, 0, 0, 1, 1])

    def animated(amounts):
        if motion == "skin":
            return replace(halves, skin=Skin(amounts[:, None].astype(np.int32), np.ones((12, 1), np.float32)))
        return replace(halves, morphs=(Morph("open", np.outer(amounts, [0, 0, 1]).astype(np.float32)),))

    assert len(cleaned(animated(np.arange(12) // 6)).positions) == 12
    assert len(cleaned(animated(np.ones(12))).positions) == 9


@pytest.mark.parametrize("saved", [lambda mesh: mesh, soup_of], ids=["indexed", "soup"])
def test_a_lathed_shape_closes_though_its_seam_and_poles_are_not_exact(saved):
    result = cleaned(saved(lathed_sphere()))
    assert (len(result.positions), len(result.faces)) == (7 * 8 + 2, 2 * 7 * 8)
    assert is_closed(result)


def test_rounding_noise_closes_and_a_real_gap_stays():
    soup = soup_of(shapes.sphere(2))
    noise = np.random.default_rng(0).uniform(-1, 1, soup.positions.shape).astype(np.float32)
    assert is_closed(cleaned(replace(soup, positions=soup.positions + 5e-7 * noise)))
    assert len(cleaned(replace(soup, positions=soup.positions + 1e-3 * noise)).positions) == len(soup.positions)


def test_a_pinhole_is_left_as_it_is():
    box = shapes.box()
    pierced = shapes.joined(box, shapes.mesh_of([[0, 0, 0], [1e-7, 0, 0], [0, 1e-3, 0]], [[0, 1, 2]]))
    assert cleaned(pierced).faces is pierced.faces
