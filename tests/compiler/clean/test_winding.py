from dataclasses import replace

import numpy as np
import pytest
import shapes
import trimesh

from polykiln.compiler.clean import clean
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute


def turned(mesh, which=slice(None)):
    faces = mesh.faces.copy()
    faces[which] = faces[which][:, [0, 2, 1]]
    return replace(mesh, faces=faces)


def wound_like(expected, mesh):
    result = clean(mesh, ()).mesh
    return np.array_equal(result.positions[result.faces], expected.positions[expected.faces])


def cut(mesh, keep):
    return mesh.take_faces(keep(*mesh.positions[mesh.faces].mean(1).T))


def hollow_ball():
    return shapes.joined(shapes.sphere(), turned(shapes.sphere(radius=0.2)))


def box_of_loose_panels():
    box = shapes.box()
    corners = box.positions[box.faces]
    shrunk = corners * 0.99 + corners.mean(1, keepdims=True) * 0.01
    return shapes.mesh_of(shrunk.reshape(-1, 3), np.arange(36).reshape(-1, 3))


SOUND = {
    "ball": shapes.sphere,
    "torus": shapes.torus,
    "far from the origin": lambda: shapes.box(2, center=(900, -400, 70)),
    "scan with no underside": lambda: cut(shapes.sphere(), lambda x, y, z: y > -0.15),
    "pipe": lambda: cut(shapes.box(3, size=(0.1, 0.5, 0.1)), lambda x, y, z: abs(y) < 0.249),
    "two balls": lambda: shapes.joined(shapes.sphere(), shapes.sphere(radius=0.1, center=(0.3, 0, 0))),
    "loose panels": box_of_loose_panels,
    "hollow ball": hollow_ball,
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_mesh_is_left_and_an_inside_out_one_is_turned(name):
    mesh = SOUND[name]()
    assert wound_like(mesh, mesh)
    assert wound_like(mesh, turned(mesh))


@pytest.mark.parametrize("name", SOUND)
def test_stray_faces_are_turned(name):
    mesh = SOUND[name]()
    assert wound_like(mesh, turned(mesh, np.random.default_rng(0).random(len(mesh.faces)) < 0.35))


@pytest.mark.parametrize("radius", [0.01, 0.1, 0.3])
def test_one_mirrored_solid_is_turned_whatever_its_size(radius):
    other = shapes.sphere(radius=radius, center=(0.25, 0, 0))
    assert wound_like(shapes.joined(shapes.sphere(), other), shapes.joined(shapes.sphere(), turned(other)))


def test_a_solid_that_is_hidden_in_another_faces_out():
    shell, core = shapes.sphere(), shapes.sphere(radius=0.2)
    assert wound_like(shapes.joined(shell, core), shapes.joined(shell, core))
    assert wound_like(shapes.joined(shell, core), shapes.joined(shell, turned(core), as_parts=True))


def test_a_terrain_keeps_the_side_that_most_of_it_has():
    terrain = shapes.sheet(24, lambda x, y: 0.03 * np.sin(20 * x) * np.cos(17 * y))
    for side in (terrain, turned(terrain)):
        assert wound_like(side, turned(side, slice(0, None, 3)))


def test_one_twisted_bridge_turns_nothing_else():
    """The bridge's faces come first, and tie the sheet's far ends together the wrong way round."""
    sheet = shapes.sheet(8)
    for bridge in ([[1, 0, 73], [1, 73, 72]], [[1, 0, 72], [1, 72, 73]], [[0, 1, 73], [0, 73, 72]]):
        result = clean(shapes.mesh_of(sheet.positions, [*bridge, *sheet.faces]), ()).mesh
        assert np.array_equal(result.faces[2:], sheet.faces)


@pytest.mark.parametrize("double_sided", [False, True])
def test_a_stated_sidedness_is_kept(double_sided):
    room = turned(shapes.box())
    assert np.array_equal(clean(room, [Material(double_sided=double_sided)]).mesh.faces, room.faces)


@pytest.mark.parametrize("sign", [1, -1])
def test_attributes_turn_with_their_faces(sign):
    ball = turned(shapes.sphere(2))
    uvs = Attribute(ball.positions[ball.faces.reshape(-1), :2], np.arange(960, dtype=np.int32).reshape(-1, 3))
    result = clean(replace(ball, normals=Attribute(sign * 4 * ball.positions), uv_sets=(uvs,)), ()).mesh
    corners = result.positions[result.faces]
    np.testing.assert_allclose(result.normals.values[result.normals.rows(result.faces)], 4 * corners, atol=1e-6)
    assert np.array_equal(result.uv_sets[0].values[result.uv_sets[0].rows(result.faces)], corners[..., :2])


def test_a_scrambled_scan_regains_its_volume(corpus):
    skull = trimesh.load_mesh(corpus / "sculpts" / "skull.ply", process=False)
    scrambled = turned(shapes.mesh_of(skull.vertices, skull.faces), slice(0, None, 2))
    result = clean(scrambled, ()).mesh
    assert trimesh.Trimesh(result.positions, result.faces, process=False).volume == pytest.approx(skull.volume, 1e-4)
