from dataclasses import replace

import numpy as np
import pytest
import shapes
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from polykiln.compiler.clean import clean
from polykiln.compiler.simplify import simplify
from polykiln.core.mesh import Attribute


def patchwork_cube(cells):
    """Each side is a grid of its own, with its own number of cells."""
    turns = [(0, 0), (90, 0), (180, 0), (270, 0), (0, 90), (0, 270)]
    sides = []
    for count, angles in zip(cells, turns, strict=True):
        side = shapes.sheet(count)
        matrix = Rotation.from_euler("xy", angles, degrees=True).as_matrix().round()
        sides.append(shapes.mesh_of((side.positions + np.array([0, 0, 0.25])) @ matrix.T, side.faces))
    return shapes.joined(*sides)


def as_soup(mesh):
    return shapes.mesh_of(mesh.positions[mesh.faces].reshape(-1, 3), np.arange(mesh.faces.size).reshape(-1, 3))


def assert_is_the_cube(mesh):
    solid = trimesh.Trimesh(mesh.positions, mesh.faces, process=False)
    assert (shapes.edge_uses(mesh.faces) == 2).all()
    assert (solid.euler_number, solid.volume) == (2, pytest.approx(0.125, rel=2e-3))


@given(st.lists(st.integers(1, 7), min_size=6, max_size=6), st.booleans(), st.integers(0, 99))
def test_sides_with_different_grids_close(cells, is_soup, seed):
    cube = patchwork_cube(cells)
    positions = Rotation.random(random_state=seed).apply(cube.positions).round(6)
    cube = shapes.mesh_of(positions.tolist(), cube.faces)
    assert_is_the_cube(clean(as_soup(cube) if is_soup else cube, ()).mesh)


def test_reduction_opens_no_crack():
    assert_is_the_cube(simplify(clean(patchwork_cube([5, 7, 9, 11, 13, 4]), ()).mesh, triangles=40))


def test_flipped_and_doubled_faces_and_an_inner_shell_are_mended_with_them():
    cube = patchwork_cube([2, 3, 4, 5, 3, 1])
    faces = np.where(np.random.default_rng(0).random((len(cube.faces), 1)) < 0.5, cube.faces, cube.faces[:, ::-1])
    dirty = shapes.mesh_of(cube.positions, np.concatenate([faces, faces[::3], faces[::4, ::-1]]))
    for source in (dirty, as_soup(dirty)):
        assert_is_the_cube(clean(source, ()).mesh)
    with_shell = clean(shapes.joined(dirty, shapes.sphere(1, 0.1)), ()).mesh
    assert (shapes.edge_uses(with_shell.faces) == 2).all()


def junction(apex=(0.5, -1, 0)):
    """One face above the x axis from 0 to 1, and two that meet it at 0.25."""
    return shapes.mesh_of(
        [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 0), (0.25, 0, 0), (1, 0, 0), apex], [(0, 1, 2), (4, 3, 6), (5, 4, 6)]
    )


def test_a_split_face_keeps_its_ids_and_interpolates_its_attributes():
    mesh = replace(
        junction(),
        material_ids=np.array([0, -1, -1], np.int32),
        group_ids=np.array([5, 6, 7], np.int32),
        colors=Attribute(np.array([[0] * 3, [1] * 3, *[[0.5] * 3] * 5], np.float32)),
        uv_sets=(
            Attribute(np.array([[0, 0], [8, 4], [9, 9]], np.float32), np.array([[0, 1, 2], *[[2] * 3] * 2], np.int32)),
        ),
    )
    mended = clean(mesh, ()).mesh
    assert len(mended.positions) == 5
    assert (mended.material_ids.tolist(), mended.group_ids.tolist()) == ([0, 0, -1, -1], [5, 5, 6, 7])
    at_junction = mended.positions[mended.faces, 0] == 0.25
    colors, uvs = (each.values[each.rows(mended.faces)][at_junction] for each in (mended.colors, *mended.uv_sets))
    assert colors[:, 0].tolist() == [0.25, 0.25, 0.5, 0.5]
    assert uvs.tolist() == [[2, 1], [2, 1], [9, 9], [9, 9]]


@pytest.mark.parametrize(
    "mesh",
    [
        pytest.param(junction(apex=(0.5, 1, 0.01)), id="lips"),
        pytest.param(replace(junction(), part_ids=np.array([0, 1, 1], np.int32)), id="two parts"),
        pytest.param(shapes.mesh_of(junction().positions, [(0, 1, 2), (4, 6, 2)]), id="a corner that touches"),
        pytest.param(shapes.mesh_of([(0, 0, 0), (1, 0, 0), (0.5, -1e-6, 0)], [(0, 1, 2)]), id="a sliver"),
        pytest.param(shapes.sheet(), id="an open sheet"),
    ],
)
def test_what_is_no_junction_is_not_split(mesh):
    assert len(clean(mesh, ()).mesh.faces) == len(mesh.faces)


@pytest.mark.parametrize(("size", "added"), [(0.002, 0), (0.02, 1)])
def test_a_scans_pinhole_is_left_but_one_long_crack_is_not(size, added):
    mesh = shapes.joined(shapes.sphere(4), replace(junction(), positions=junction().positions * np.float32(size)))
    assert len(clean(mesh, ()).mesh.faces) == len(mesh.faces) + added
