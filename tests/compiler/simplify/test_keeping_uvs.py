from dataclasses import replace

import numpy as np
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from shapes import box, edge_uses, mesh_of, sheet, sphere

from polykiln.compiler.simplify import collapse_mesh, simplify_keeping_uvs
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import using_threads
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.sampling import face_normals
from polykiln.geometry.tangents import mikk_tangents


def corners(attribute, mesh):
    return attribute.values[attribute.rows(mesh.faces)]


def per_corner(values):
    rows = values.reshape(-1, values.shape[-1]).astype(np.float32)
    return Attribute(rows, np.arange(len(rows), dtype=np.int32).reshape(-1, 3))


def test_tiling_uvs_a_second_set_and_colours_keep_their_mapping():
    mesh = sheet(64, lambda x, y: 0.02 * np.sin(20 * x) * np.cos(15 * y))
    xy = mesh.positions[:, :2]
    mesh = replace(
        mesh, uv_sets=(Attribute(40 * xy - 7), Attribute(2 * xy + 0.5)), colors=Attribute(mesh.positions + 0.5)
    )
    result = simplify_keeping_uvs(mesh, triangles=300)
    points = result.positions[result.faces]
    assert len(result.faces) in (299, 300)
    np.testing.assert_allclose((corners(result.uv_sets[0], result) + 7) / 40, points[..., :2], atol=2e-3)
    np.testing.assert_allclose((corners(result.uv_sets[1], result) - 0.5) / 2, points[..., :2], atol=2e-3)
    np.testing.assert_allclose(corners(result.colors, result) - 0.5, points, atol=2e-3)


def test_a_box_keeps_its_hard_edges_its_materials_and_valid_tangents():
    mesh = box(4)
    flat = face_normals(mesh.positions, mesh.faces)
    axes = np.abs(flat).argmax(1).astype(np.int32)
    uvs = np.take_along_axis(mesh.positions[mesh.faces], (axes[:, None, None] + [1, 2]) % 3, axis=2)
    mesh = replace(mesh, material_ids=axes, normals=shading_normals(mesh, 30.0), uv_sets=(per_corner(uvs),))
    result = simplify_keeping_uvs(replace(mesh, tangents=mikk_tangents(mesh)), triangles=12)
    flat, normals = face_normals(result.positions, result.faces), corners(result.normals, result)
    np.testing.assert_allclose(normals, np.repeat(flat[:, None], 3, 1), atol=1e-3)
    np.testing.assert_array_equal(result.material_ids, np.abs(flat).argmax(1))
    np.testing.assert_allclose(
        np.linalg.norm(np.cross(corners(result.tangents, result)[..., :3], normals), axis=2), 1, atol=1e-4
    )


def test_a_smooth_source_stays_smooth_and_a_faceted_one_holds_no_vertex():
    mesh = sphere(4)
    smooth = simplify_keeping_uvs(replace(mesh, normals=Attribute(4 * mesh.positions)), triangles=200)
    assert len(smooth.normals.values) == len(smooth.positions)
    assert (
        np.vecdot(corners(smooth.normals, smooth), trimesh.util.unitize(smooth.positions)[smooth.faces]).min() > 0.995
    )
    faceted = simplify_keeping_uvs(replace(mesh, normals=shading_normals(mesh, 0.0)), triangles=200)
    np.testing.assert_array_equal(faceted.positions, smooth.positions)


def test_a_painted_stripe_on_a_flat_sheet_keeps_its_edges():
    mesh = sheet(48)
    colors = np.repeat(np.abs(mesh.positions[:, :1] - 0.06) < 0.05, 3, 1).astype(np.float32)
    result = simplify_keeping_uvs(replace(mesh, colors=Attribute(colors)), triangles=100)
    x, shown = result.positions[result.faces, 0].mean(1), corners(result.colors, result).mean((1, 2))
    assert shown[np.abs(x - 0.06) < 0.03].min() > 0.9 and shown[np.abs(x - 0.06) > 0.07].max() < 0.1


def test_seams_round_every_face_yield_and_the_shape_holds():
    mesh = sphere(4)
    result = simplify_keeping_uvs(
        replace(mesh, uv_sets=(per_corner(mesh.positions[mesh.faces, :2] + np.arange(5120)[:, None, None]),)),
        triangles=300,
    )
    assert len(result.faces) == 300 and (edge_uses(result.faces) == 2).all()
    inscribed = sphere(2)  # 320 triangles
    errors = [np.abs(np.linalg.norm(of.positions[of.faces].mean(1), axis=1) - 0.25) for of in (result, inscribed)]
    assert errors[0].mean() < 0.5 * errors[1].mean()
    assert np.ptp(corners(result.uv_sets[0], result), axis=1).max() < 0.1, "no face spans two charts"


def test_the_result_does_not_depend_on_the_threads(monkeypatch):
    monkeypatch.setattr(collapse_mesh, "MIN_CHUNK_VERTICES", 1000)
    mesh, results = sphere(5), []
    uvs = mesh.positions[mesh.faces, :2] + (mesh.positions[mesh.faces, 2].mean(1) > 0)[:, None, None]
    for threads in (1, 5):
        with using_threads(threads):
            results.append(simplify_keeping_uvs(replace(mesh, uv_sets=(per_corner(uvs),)), triangles=500))
    np.testing.assert_array_equal(results[0].positions, results[1].positions)
    np.testing.assert_array_equal(results[0].uv_sets[0].values, results[1].uv_sets[0].values)


@given(st.integers(0, 2**32), st.integers(5, 300), st.integers(4, 200))
def test_any_soup_with_any_uvs_reaches_any_budget(seed, vertices, budget):
    random = np.random.default_rng(seed)
    faces = np.unique(np.sort(random.integers(0, vertices, (600, 3))), axis=0)
    faces = random.permuted(faces[(np.diff(faces) > 0).all(1)], axis=1)
    mesh = mesh_of(random.uniform(-0.28, 0.28, (vertices, 3)), faces)
    uvs = per_corner(random.integers(0, 2, (len(faces), 3, 2)))
    result = simplify_keeping_uvs(replace(mesh, uv_sets=(uvs,), normals=shading_normals(mesh, 30.0)), triangles=budget)
    assert 0 < len(result.faces) <= budget
    assert np.isfinite(corners(result.uv_sets[0], result)).all()
    np.testing.assert_allclose(np.linalg.norm(corners(result.normals, result), axis=2), 1, atol=1e-4)
