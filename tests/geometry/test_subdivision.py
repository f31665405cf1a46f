from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from model_files import at_corners
from opensubdiv_oracle import CUBE_FACES, CUBE_POINTS, by_opensubdiv, cage, cube, grid, random_cage

from polykiln.core.mesh import Attribute, LinearUvs, Morph, Rules, Skin
from polykiln.core.parallel import using_threads
from polykiln.formats.reading import read_scene
from polykiln.geometry.subdivision.limit import Limit
from polykiln.geometry.subdivision.stencils import limit_stencils, step_stencils, tangent_stencils
from polykiln.geometry.subdivision.step import Step
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uniform import Refinement, subdivide
from polykiln.geometry.subdivision.uvs import uv_cage

RIM = {(1, 5): 10, (5, 7): 10, (7, 3): 10, (3, 1): 10}


def corners_of(mesh):
    return mesh.positions[mesh.corners]


def near(one, other, tolerance=1e-5):
    np.testing.assert_allclose(one, other, atol=tolerance, rtol=0)


def test_a_cube_gives_the_textbook_points():
    near(corners_of(subdivide(cube(), 1))[:4], [[-5 / 9] * 3, [-0.75, -0.75, 0], [-1, 0, 0], [-0.75, 0, -0.75]])
    near(subdivide(cube(), 2, limit=True).positions[:8], np.float32(CUBE_POINTS) / 2)


def test_fractional_sharpness_blends_the_rules():
    near(subdivide(cube(vertices={7: 0.25}), 1).positions[7], [0.25 + 0.75 * 5 / 9] * 3)
    near(corners_of(subdivide(cube({(0, 1): 0.5}), 1))[1], [-0.875, -0.875, 0])


def test_chaikin_sharpness_leans_towards_its_neighbours():
    refined = subdivide(cube({(0, 1): 2, (1, 3): 6}, rules=Rules(is_chaikin=True)), 1)
    assert sorted(refined.creases.edge_sharpness) == [1, 2, 4, 5]


def test_smooth_triangles_pull_their_edges_inwards():
    mesh = cage([(0, 0, 0), (2, 0, 0), (1, 1, 3), (1, -1, 3)], [(0, 1, 2), (1, 0, 3)])
    near(corners_of(subdivide(mesh, 1))[1], [1, 0, 0.5])
    near(corners_of(subdivide(replace(mesh, rules=Rules(smooth_triangles=True)), 1))[1], [1, 0, 0.94])


def test_a_bilinear_cage_keeps_its_shape():
    near(np.abs(subdivide(cube(rules=Rules(scheme="bilinear")), 3, limit=True).positions).max(axis=1), 1)


@pytest.mark.parametrize("linear", get_args(LinearUvs))
@pytest.mark.parametrize("boundary", ["edge-only", "edge-and-corner"])
def test_positions_uvs_and_limits_match_opensubdiv(linear, boundary):
    for seed in range(6):
        mesh = random_cage(seed, boundary=boundary, linear_uvs=linear)
        for levels, limit in ((1, True), (3, False)):
            ours, (positions, uvs) = subdivide(mesh, levels, limit=limit), by_opensubdiv(mesh, levels, limit=limit)
            near(corners_of(ours), positions)
            near(at_corners(ours, ours.uv_sets[0]), uvs)


@pytest.mark.parametrize(("seam", "crease"), [(2.5, 0.75), (2.5, 1), (1.5, 1.25), (10, 0.75)])
def test_uvs_match_opensubdiv_where_a_crease_meets_a_creased_seam(seam, crease):
    mesh = cage(*grid(2), {(1, 4): seam, (4, 7): seam, (3, 4): crease})
    rows = mesh.corners + np.int32([0, 9, 0, 9]).repeat(4)
    mesh = replace(mesh, uv_sets=(Attribute(np.random.default_rng(0).random((18, 2), np.float32), rows),))
    for levels in (1, 2, 3):
        ours = subdivide(mesh, levels, limit=True)
        near(at_corners(ours, ours.uv_sets[0]), by_opensubdiv(mesh, levels, limit=True)[1])


def test_fins_folds_and_edges_of_no_length_match_opensubdiv():
    for seed in range(5):
        mesh = replace(random_cage(seed, is_tangled=True), uv_sets=(), creases=None)
        near(corners_of(subdivide(mesh, 2, limit=True)), by_opensubdiv(mesh, 2, limit=True)[0])


def test_every_shape_matches_pixars_baselines(corpus):
    shapes = sorted((corpus / "subd/opensubdiv").glob("*.obj"))
    assert shapes
    for path in shapes:
        (mesh,) = read_scene(path).meshes
        # Its baselines come from an older Chaikin rule than OpenSubdiv's own.
        for level in range(1 if path.stem == "catmark_chaikin1" else 3):
            (baseline,) = read_scene(path.parent / f"baseline/{path.stem}_level{level}.obj").meshes
            near(corners_of(subdivide(mesh, level + 1)), corners_of(baseline), 1e-5 * np.ptp(mesh.positions, 0).max())


def test_limits_match_opensubdiv_on_real_cages(corpus):
    for name in ("bigguy", "spot", "osd_car", "osd_helmet", "osd_nonman_edges", "osd_pole64", "osd_torus_creases0"):
        mesh = replace(read_scene(corpus / f"subd/cages/{name}.obj").meshes[0], uv_sets=())
        size = np.ptp(mesh.positions, axis=0).max()
        near(corners_of(subdivide(mesh, 2, limit=True)), by_opensubdiv(mesh, 2, limit=True)[0], 1e-5 * size)


@pytest.mark.parametrize("seed", range(3))
def test_stencils_agree_with_the_kernels(seed):
    mesh = random_cage(seed, is_tangled=seed == 1, is_chaikin=seed == 2, smooth_triangles=seed == 2)
    topology, points = topology_of(mesh), mesh.positions
    near(step_stencils(Step(topology)) @ points, Step(topology).refine(points))
    near(limit_stencils(topology) @ points, Limit(topology).positions(points))


def test_limits_and_their_normals_do_not_change_with_the_level():
    """Which holds only of true eigenvectors. The border has vertices of two, three and four faces."""
    points, quads = grid(3)
    faces = [quads[0], (1, 2, 5), (2, 6, 5), (2, 3, 6), (3, 7, 6), *quads[3:]]
    mesh = cage(points + np.random.default_rng(0).normal(0, 0.05, (16, 3)), faces)
    coarse, fine = (subdivide(mesh, levels, limit=True) for levels in (0, 3))
    near(coarse.positions, fine.positions[:16])
    near(coarse.normals.values, fine.normals.values[:16], 1e-3)
    ahead, behind = (each @ mesh.positions for each in tangent_stencils(topology_of(mesh)))
    normals, is_wide = np.cross(ahead, behind), np.bincount(mesh.corners)[mesh.corners] > 1
    near(
        (normals / np.linalg.norm(normals, axis=1)[:, None].clip(1e-30))[is_wide],
        at_corners(coarse, coarse.normals)[is_wide],
    )


def test_regular_tangents_are_derivatives():
    points, quads = grid(4)
    ahead, behind = (each @ np.float32(points) for each in tangent_stencils(topology_of(cage(points, quads))))
    near([ahead[4], behind[4], ahead[20], behind[20]], [[0.25, 0, 0], [0, 0.25, 0]] * 2)


def test_normals_split_at_sharp_creases_alone():
    refined = subdivide(cube(RIM), 2, limit=True)
    is_lid = (corners_of(refined)[:, 2] > 0.9999).reshape(-1, 4).all(axis=1).repeat(4)
    normals = at_corners(refined, refined.normals)
    assert is_lid.sum() == 64 and normals[~is_lid, 2].max() < 0.5
    near(normals[is_lid], np.tile([0, 0, 1], (64, 1)))
    assert subdivide(cube(dict.fromkeys(RIM, 1.5)), 2, limit=True).normals.indices is None


def test_holes_shape_the_surface_but_are_left_out():
    whole, holed = subdivide(cube(), 2), subdivide(cube(rules=Rules(holes=np.int32([0]))), 2)
    near(corners_of(holed), corners_of(whole)[64:])
    assert len(holed.positions) == len(whole.positions) - 9


def test_the_rule_none_leaves_out_the_faces_on_a_border():
    refined = subdivide(cage(*grid(3), rules=Rules(boundary="none")), 2)
    assert refined.face_count == 16
    near([refined.positions[:, :2].min(), refined.positions[:, :2].max()], [1 / 3, 2 / 3])


def test_unused_vertices_are_left_out():
    near(subdivide(cage([*CUBE_POINTS, (9, 9, 9)], CUBE_FACES), 1).positions, subdivide(cube(), 1).positions)


def test_what_is_left_of_creases_refines_on_as_it_would_have():
    mesh = random_cage(1)
    near(corners_of(subdivide(subdivide(mesh, 1), 2)), corners_of(subdivide(mesh, 3)))


def test_a_uv_cage_refines_as_the_uvs_do():
    mesh = random_cage(2)
    refined = subdivide(mesh, 2)
    near(corners_of(subdivide(uv_cage(mesh), 2))[:, :2], at_corners(refined, refined.uv_sets[0]))


def test_uvs_with_a_row_for_each_corner_are_joined_by_value():
    mesh = random_cage(3)
    apart = Attribute(at_corners(mesh, mesh.uv_sets[0]), np.arange(len(mesh.corners), dtype=np.int32))
    one, other = subdivide(mesh, 1), subdivide(replace(mesh, uv_sets=(apart,)), 1)
    near(at_corners(one, one.uv_sets[0]), at_corners(other, other.uv_sets[0]))


def test_colours_skins_morphs_and_ids_follow():
    points = np.float32(CUBE_POINTS)
    skin = Skin(np.int32(np.where(points[:, :1] > 0, 11, 3)), np.ones((8, 1), np.float32))
    morph, ids = Morph("wide", points * np.float32([1, 0, 0]), np.zeros_like(points)), np.arange(6, dtype=np.int32)
    mesh = cube(colors=Attribute(points / 2 + 0.5), skin=skin, morphs=(morph,), material_ids=ids, group_ids=ids)
    refined, wide = (
        subdivide(each, 2, limit=True) for each in (mesh, replace(mesh, positions=points + morph.positions))
    )
    near(refined.colors.values, refined.positions / 2 + 0.5)
    near((refined.skin.weights * (refined.skin.joints == 11)).sum(axis=1), refined.positions[:, 0] / 2 + 0.5)
    near(refined.positions + refined.morphs[0].positions, wide.positions)
    near(refined.normals.values + refined.morphs[0].normals, wide.normals.values)
    assert refined.material_ids.tolist() == refined.group_ids.tolist() == ids.repeat(16).tolist()


def test_threads_do_not_change_the_result():
    def refined(threads):
        with using_threads(threads):
            return Refinement(topology_of(cube(RIM)), 8).refine(np.float32(CUBE_POINTS)).tobytes()

    assert refined(1) == refined(3)
