from dataclasses import replace

import numpy as np
import pytest
import shapes
from hypothesis import given
from hypothesis import strategies as st

from polykiln.compiler.clean import clean
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import using_threads


def with_faces(mesh, extra):
    return shapes.mesh_of(mesh.positions, np.concatenate([mesh.faces, extra]))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_faces_at_a_vertex_that_is_not_finite_are_dropped_with_a_warning(value):
    sphere = shapes.sphere(1)
    sphere.positions[0, 1] = value
    result = clean(sphere, ())
    assert (len(result.mesh.faces), len(result.mesh.positions)) == (75, 41)
    assert result.warnings == ("Dropped 5 faces that have a NaN or infinite vertex.",)


def test_an_unused_nan_vertex_is_no_fault():
    box = shapes.box()
    result = clean(shapes.mesh_of([*box.positions, [np.nan] * 3], box.faces), ())
    assert (len(result.mesh.positions), result.warnings) == (8, ())


@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (1.0, "no surface")])
def test_a_mesh_with_nothing_left_is_refused(value, cause):
    with pytest.raises(PolykilnError, match=cause):
        clean(shapes.mesh_of(np.full((8, 3), value), shapes.box().faces), ())


def test_repeated_vertices_and_repeated_faces_go():
    box = shapes.box()
    extra = [[0, 0, 1], [2, 2, 2], box.faces[3], np.roll(box.faces[4], 1), box.faces[5, ::-1]]
    assert np.array_equal(clean(with_faces(box, extra), ()).mesh.faces, box.faces)


def test_a_sliver_stays_since_it_closes_the_surface():
    positions = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [0.5, 0, 0]]
    faces = [[0, 2, 1], [0, 3, 2], [1, 2, 3], [0, 4, 3], [4, 1, 3], [0, 1, 4]]
    assert clean(shapes.mesh_of(positions, faces), ()).mesh.faces.tolist() == faces


@pytest.mark.parametrize(("double_sided", "kept"), [(None, 8), (True, 8), (False, 16)])
def test_back_to_back_faces_stay_only_where_each_is_single_sided(double_sided, kept):
    sheet = shapes.sheet(2)
    back = replace(sheet, faces=sheet.faces[:, ::-1])
    for doubled in (with_faces(sheet, back.faces), shapes.joined(sheet, back)):
        assert len(clean(doubled, [Material(double_sided=double_sided)]).mesh.faces) == kept


def test_a_second_copy_of_a_solid_goes_unless_it_is_a_part_of_its_own():
    box = shapes.box(1)
    assert len(clean(shapes.joined(box, box), ()).mesh.faces) == 48
    assert len(clean(shapes.joined(box, box, as_parts=True), ()).mesh.faces) == 96


def test_ids_and_attributes_follow_their_faces():
    box = with_faces(shapes.mesh_of(shapes.box().positions, [[0, 0, 1]]), shapes.box().faces)
    uvs = Attribute(np.arange(78, dtype=np.float32).reshape(-1, 2), np.arange(39, dtype=np.int32).reshape(-1, 3))
    result = clean(replace(box, uv_sets=(uvs,), material_ids=np.arange(13, dtype=np.int32)), [Material()] * 13).mesh
    assert result.material_ids.tolist() == list(range(1, 13))
    assert np.array_equal(result.uv_sets[0].values[result.uv_sets[0].indices], uvs.values[uvs.indices[1:]])


def test_the_files_normals_win_and_broken_ones_are_computed():
    sheet = shapes.sheet(1)
    own = np.array([[0, 3, 4], [0, 0, 0], [np.nan, 0, 1], [0.6, 0, 0.8]], np.float32)
    normals = clean(replace(sheet, normals=Attribute(own)), ()).mesh.normals
    np.testing.assert_allclose(normals.values, [[0, 0.6, 0.8], [0, 0, 1], [0, 0, 1], [0.6, 0, 0.8]], atol=1e-6)


@given(st.integers(0, 2**31), st.integers(4, 30), st.integers(8, 120))
def test_any_tangle_comes_out_sound(seed, vertices, faces):
    random = np.random.default_rng(seed)
    # Many vertices coincide, but no three are in line, which would be a T-junction.
    positions = np.concatenate([np.eye(3), random.random((27, 3))[random.integers(27, size=vertices)]])
    tangle = shapes.mesh_of(positions, [[0, 1, 2], *random.integers(0, len(positions), (faces, 3))])
    result = clean(tangle, ()).mesh

    def triangles(mesh):
        return {frozenset(map(tuple, corners)) for corners in mesh.positions[mesh.faces].tolist()}

    assert triangles(result) == {triangle for triangle in triangles(tangle) if len(triangle) == 3}
    assert len(np.unique(np.sort(result.faces), axis=0)) == len(result.faces)
    assert np.array_equal(np.unique(result.faces), np.arange(len(result.positions)))
    np.testing.assert_allclose(np.linalg.norm(result.normals.values, axis=1), 1, atol=1e-5)


def test_the_result_ignores_the_thread_count():
    sheet = shapes.sheet(400, lambda x, y: 0.02 * np.abs(np.sin(40 * x)))
    random = np.random.default_rng(0)
    faces = random.permutation(sheet.faces)
    faces[::7] = faces[::7, ::-1]
    results = []
    for threads in (1, 5):
        with using_threads(threads):
            results.append(clean(replace(sheet, faces=faces), (), crease_angle_deg=20).mesh)
    one, other = results
    assert np.array_equal(one.faces, other.faces)
    assert np.array_equal(one.normals.values, other.normals.values)
    assert np.array_equal(one.normals.indices, other.normals.indices)


def test_values_given_for_each_corner_keep_only_their_true_seams():
    sheet, corners = shapes.sheet(2), np.arange(24, dtype=np.int32).reshape(-1, 3)
    smooth = sheet.positions[sheet.faces.reshape(-1), :2]
    cut = smooth + np.float32(np.arange(24) >= 12)[:, None]
    whole, halved = clean(
        replace(sheet, uv_sets=(Attribute(smooth, corners), Attribute(cut, corners))), ()
    ).mesh.uv_sets
    assert whole.indices is None
    assert np.array_equal(whole.values, sheet.positions[:, :2])
    assert len(halved.values) == 12
    assert np.array_equal(halved.values[halved.indices], cut[corners])
