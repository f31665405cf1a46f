from dataclasses import replace

import numpy as np
import trimesh
from shapes import edge_uses, mesh_of, sheet, sphere

from polykiln.compiler.simplify import reduce_keeping_uvs
from polykiln.core.mesh import Attribute


def corners(attribute, mesh):
    return attribute.values[attribute.rows(mesh.faces)]


def globe_in_two_charts():
    """Each half is a disc of the atlas, by stereographic projection, and has a material of its own."""
    mesh = sphere(4)
    upper = mesh.positions[mesh.faces, 2].mean(1) > 0
    unit = mesh.positions * 4
    halves = [0.2 * unit[:, :2] * [sign, 1] / (1 + np.maximum(sign * unit[:, 2:], -0.5)) for sign in (-1, 1)]
    uvs = np.vstack([halves[0] + 0.25, halves[1] + 0.75]).astype(np.float32)
    uv_set = Attribute(uvs, (mesh.faces + len(unit) * upper[:, None]).astype(np.int32))
    return replace(mesh, uv_sets=(uv_set,), normals=Attribute(unit), material_ids=upper.astype(np.int32))


def test_levels_meet_their_budgets_closed_and_with_no_flipped_texels():
    for budget, level in zip((2000, 600), reduce_keeping_uvs(globe_in_two_charts(), (2000, 600)), strict=True):
        assert len(level.faces) == budget
        assert (edge_uses(level.faces) == 2).all()
        uvs = corners(level.uv_sets[0], level)
        assert (np.linalg.det(uvs[:, 1:] - uvs[:, :1]) > 0).all()
        np.testing.assert_array_equal(level.material_ids, uvs[:, :, 0].min(1) > 0.5)


def test_texels_and_normals_stay_where_they_were():
    (level,) = reduce_keeping_uvs(globe_in_two_charts(), (600,))
    sign = 2.0 * level.material_ids[:, None] - 1
    plane = (corners(level.uv_sets[0], level).mean(1) - 0.5 - 0.25 * sign) / 0.2
    squared = (plane**2).sum(1, keepdims=True)
    on_source = np.hstack([2 * plane[:, :1] * sign, 2 * plane[:, 1:], sign * (1 - squared)]) / (1 + squared)
    assert np.linalg.norm(on_source / 4 - level.positions[level.faces].mean(1), axis=1).mean() < 0.002
    normals = trimesh.util.unitize(corners(level.normals, level).mean(1))
    assert np.degrees(np.arccos((normals * on_source).sum(1).clip(max=1))).mean() < 0.5


def test_a_flat_sheet_keeps_its_mapping_exactly():
    mesh = sheet(16)
    (level,) = reduce_keeping_uvs(replace(mesh, uv_sets=(Attribute(mesh.positions[:, :2] * 8 + 3),)), (8,))
    assert len(level.faces) <= 8
    np.testing.assert_allclose(corners(level.uv_sets[0], level), level.positions[level.faces, :2] * 8 + 3, atol=1e-3)


def test_seams_round_every_face_allow_no_level():
    mesh = sphere(2)
    uvs = np.random.default_rng(0).random((3 * len(mesh.faces), 2), np.float32)
    shattered = replace(mesh, uv_sets=(Attribute(uvs, np.arange(len(uvs), dtype=np.int32).reshape(-1, 3)),))
    assert reduce_keeping_uvs(shattered, (100,)) == (None,)


def test_crumbs_of_charts_do_not_hold_their_triangles():
    mesh = globe_in_two_charts()
    uvs, crumbs = mesh.uv_sets[0], np.arange(0, len(mesh.faces), 40)
    rows = uvs.indices.copy()
    rows[crumbs] = len(uvs.values) + np.arange(3 * len(crumbs)).reshape(-1, 3)
    values = np.vstack([uvs.values, corners(uvs, mesh)[crumbs].reshape(-1, 2)])
    # Their corners alone would take 768 triangles.
    (level,) = reduce_keeping_uvs(replace(mesh, uv_sets=(Attribute(values, rows),)), (300,))
    assert (edge_uses(level.faces) == 2).all()
    assert np.abs(np.linalg.norm(level.positions[level.faces].mean(1), axis=1) - 0.25).max() < 0.01


def test_a_thin_wall_whose_rounded_rim_collapses_keeps_a_normal_for_each_side():
    # A lens, 0.5 wide and 0.006 thick, with a seam along its smooth rim.
    turns, scale = np.linspace(0, np.pi, 33), np.array([0.25, 0.25, 0.003])
    globe = trimesh.creation.revolve(np.c_[np.sin(turns), -np.cos(turns)], sections=32)
    unit, upper = globe.vertices, globe.triangles_center[:, 2] > 0
    uvs = np.float32(np.vstack([0.2 * unit[:, :2] * [-1, 1] + 0.25, 0.2 * unit[:, :2] + 0.75]))
    lens = mesh_of(
        unit * scale,
        globe.faces,
        uv_sets=(Attribute(uvs, np.int32(globe.faces + len(unit) * upper[:, None])),),
        normals=Attribute(np.float32(trimesh.util.unitize(unit / scale))),
    )
    (level,) = reduce_keeping_uvs(lens, (20,))
    sides = np.sign(corners(level.uv_sets[0], level)[..., 0] - 0.5)
    assert (corners(level.normals, level)[..., 2] * sides).min() > np.cos(np.radians(20))
