from dataclasses import fields, replace

import numpy as np
import pytest
from plan_cages import CUBE, SQUARE, cage, grid, line, refined_limit, star

from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, Rules
from polykiln.core.parallel import using_threads
from polykiln.core.plans import CAP, KIND_BITS, NODE, SPLINE
from polykiln.formats.reading import read_scene
from polykiln.geometry.subdivision.adaptive import TooCostly, analyse, analyse_uvs, check, evaluate, limits
from polykiln.geometry.subdivision.faces import face_uvs, number_faces, split_face_uvs
from polykiln.geometry.subdivision.uvs import uv_cage

CORNERED = Rules(boundary="edge-and-corner")
PYRAMID = (
    [[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0], [0, 0, 2]],
    [[3, 2, 1, 0], [0, 1, 4], [1, 2, 4], [2, 3, 4], [3, 0, 4]],
)


def error(mesh, levels=5, plans=None, points=None):
    plans, points = plans or analyse(mesh), mesh.positions if points is None else points
    check(plans, mesh, len(points))
    faces, uv, limit = refined_limit(mesh, levels)
    gaps = np.linalg.norm(evaluate(plans, points, faces, uv)[0] - limit[:, : points.shape[1]], axis=1)
    return gaps.max(initial=0) / np.linalg.norm(np.ptp(mesh.positions, axis=0))


def test_faces_are_numbered_as_in_ptex():
    numbering = number_faces(cage(*PYRAMID))
    assert numbering.firsts.tolist() == [0, 1, 4, 7, 10, 13]
    assert (numbering.polygons[:5].tolist(), numbering.corners[:5].tolist()) == ([0, 1, 1, 1, 2], [0, 0, 1, 2, 0])


def test_face_coordinates_pack_and_unpack():
    faces, uv = np.array([0, 255, 258]), np.array([[0, 0], [1, 1], [0.25, 0.5]])
    assert face_uvs(faces, uv).tolist() == [[0, 0], [511, 1], [4.25, 2.5]]
    for nudge in (-1e-3, 0, 1e-3):
        found = split_face_uvs(face_uvs(faces, uv) + nudge)
        assert found[0].tolist() == faces.tolist() and np.allclose(found[1], uv, atol=2e-3)


def test_a_cube_has_one_plan_and_its_corners_go_halfway_in():
    mesh = cage(*CUBE)
    plans = analyse(mesh)
    corners = evaluate(plans, mesh.positions, np.repeat(np.arange(6), 4), np.tile(SQUARE, (6, 1)))[0]
    assert len(plans.roots) == 1 and np.allclose(corners, mesh.positions[mesh.corners] / 2, atol=1e-6)


@pytest.mark.parametrize(
    "creases",
    [
        [],
        line(5, 2.4, row=2),
        line(5, 10, row=2) + line(5, 0.3, row=3),
        line(5, 2, row=2) + line(5, 2, column=3),
        line(5, 1.5, row=2) + line(5, 2.5, column=3),
    ],
)
def test_borders_corners_and_straight_creases_need_no_nodes(creases):
    mesh = cage(*grid(5), creases, rules=CORNERED)
    assert len(analyse(mesh).nodes) == 0 and error(mesh, 4) < 1e-6


def test_faces_that_differ_by_a_turn_share_a_plan():
    points, faces = star(5)
    mesh = cage(points, [np.roll(face, turn) for turn, face in enumerate(faces)])
    plans = analyse(mesh)
    assert len(plans.roots) == 1 and len(set(plans.turns)) == 4 and error(mesh) < 2.5e-5


@pytest.mark.parametrize(
    "mesh",
    [
        cage(*CUBE),
        cage(*PYRAMID, rules=Rules(smooth_triangles=True)),
        cage(*star(12), rules=CORNERED),
        cage(*star(4, is_closed=False)),
        cage(*star(4), [(0, 1, 10)]),
        cage(*star(4), corners=[(0, 10)]),
        cage(*star(2)),
    ],
)
def test_caps_are_within_the_tolerance(mesh):
    assert error(mesh, 7) < 2.5e-5


@pytest.mark.parametrize("seed", range(24))
def test_any_mix_of_features_matches_uniform_refinement(seed):
    random, (points, quads) = np.random.default_rng(seed), grid(4, seed=seed)
    faces = []
    for quad in quads:
        quad = np.roll(quad, random.integers(4))
        faces += [[quad], [quad[:3], quad[[0, 2, 3]]], [], [quad[::-1]]][random.choice(4, p=[0.8, 0.1, 0.07, 0.03])]
    faces += [[6, 7, 20, 24], random.integers(25, size=5)] * (seed % 4 == 0)
    values = [0.5, 1, 1.5, 2, 2.3, 3, 10]
    creases = line(4, random.choice(values), row=2) + line(4, random.choice(values, 1 + 3 * (seed % 2)), column=1)
    boundary = ("none", "edge-only", "edge-and-corner")[seed % 3]
    rules = Rules(boundary=boundary, is_chaikin=seed % 5 < 2, holes=np.int32([3]))
    assert error(cage(points, faces, creases, [(random.integers(25), random.choice(values))], rules=rules), 4) < 2.5e-5


def test_the_bilinear_scheme_is_flat_on_any_polygon():
    assert error(cage(*PYRAMID, rules=Rules(scheme="bilinear")), 3) < 1e-6


def test_derivatives_are_in_each_faces_own_coordinates():
    mesh = cage(*PYRAMID, [(0, 1, 1.5)])
    plans, random = analyse(mesh), np.random.default_rng(0)
    points, faces, uv = random.random((5, 7)), random.integers(13, size=500), random.uniform(0.05, 0.95, (500, 2))
    for step, slope in zip(1e-3 * np.eye(2), evaluate(plans, points, faces, uv)[1:], strict=True):
        ahead, behind = (evaluate(plans, points, faces, uv + sign * step)[0] for sign in (1, -1))
        assert np.allclose((ahead - behind) / 2e-3, slope, atol=2e-3)


@pytest.mark.parametrize(
    ("valence", "is_closed", "creases"),
    [(2, True, []), (3, True, []), (5, True, [(0, 1, 10)]), (6, True, [(0, 1, 2.5)]), (30, True, []), (3, False, [])],
)
def test_normals_agree_all_round_an_irregular_vertex(valence, is_closed, creases):
    mesh = cage(*star(valence, is_closed=is_closed), creases)
    _, by_u, by_v = evaluate(analyse(mesh), mesh.positions, np.arange(valence), np.zeros((valence, 2)))
    normals = np.cross(by_u, by_v)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    assert np.allclose(normals, normals[0], atol=2e-3) and normals[0, 2] > 0.5


def test_a_rounded_corner_has_a_normal():
    mesh = cage(*grid(1, bumps=0))
    _, by_u, by_v = evaluate(analyse(mesh), mesh.positions, np.zeros(4, int), SQUARE)
    assert (np.cross(by_u, by_v)[:, 2] > 1e-4).all()


def test_depth_follows_the_size_of_the_faces_but_is_at_least_two():
    points, faces = star(5)
    counts = []
    for far in (0, 1e5):
        mesh = cage(np.r_[points, far + np.c_[SQUARE, np.zeros(4)]], [*faces, 11 + np.arange(4)], rules=CORNERED)
        counts.append(len(analyse(mesh).nodes))
    assert counts[0] > 5 and counts[1] == 2


def test_a_cage_far_from_the_origin_has_the_same_derivatives():
    mesh = cage(*star(20))
    plans, faces, uv = analyse(mesh), np.arange(20), np.full((20, 2), 1e-6)
    near, far = (evaluate(plans, mesh.positions.astype(float) + offset, faces, uv)[1] for offset in (0, 1e4))
    assert np.allclose(near, far, atol=1e-3)


@pytest.mark.parametrize("rule", ["none", "corners-plus1", "boundaries", "all"])
def test_uvs_follow_their_own_cage(rule):
    rows = np.int32([5, 6, 7, 8, 0, 1, 4, 1, 2, 4, 2, 3, 4, 3, 0, 4])
    uvs = Attribute(np.random.default_rng(0).random((9, 2), np.float32), rows)
    mesh = cage(*PYRAMID, uv_sets=(uvs,), rules=Rules(linear_uvs=rule, holes=np.int32([1])))
    plans, points = analyse_uvs(mesh)
    assert error(uv_cage(mesh), 5, plans, points) < 2.5e-5 and (len(plans.nodes) == 0) == (rule == "all")
    assert np.flatnonzero(plans.face_plans < 0).tolist() == [1, 2, 3]


def test_plans_do_not_depend_on_the_threads():
    points, quads = grid(24)
    chosen = np.random.default_rng(0).random(len(quads)) < 0.3
    faces = [
        part
        for quad, is_cut in zip(quads, chosen, strict=True)
        for part in ([quad[:3], quad[2:] + quad[:1]] if is_cut else [quad])
    ]
    with using_threads(1):
        first = analyse(cage(points, faces))
    with using_threads(3):
        second = analyse(cage(points, faces))
    assert all(getattr(first, each.name).tobytes() == getattr(second, each.name).tobytes() for each in fields(first))


def test_cages_past_a_limit_are_refused(monkeypatch):
    with pytest.raises(TooCostly, match="shaped by more than 1,024"):
        analyse(cage(*star(20_000)))
    monkeypatch.setattr(limits, "MOST_WEIGHT_BYTES", analyse(cage(*CUBE)).weights.nbytes - 4)
    with pytest.raises(TooCostly, match="kinds of irregular face"):
        analyse(cage(*CUBE))


@pytest.mark.parametrize(
    ("table", "value"),
    [
        ("face_plans", 1),
        ("face_plans", -2),
        ("turns", 4),
        ("ring_starts", 2**31 - 1),
        ("rings", 8),
        ("roots", 3),
        ("roots", SPLINE),
        ("roots", -4),
        ("ring_sizes", 9),
        ("support_counts", 30),
        ("support_counts", 2**31 - 1),
        ("weight_starts", 1),
        ("weights", np.nan),
        ("nodes", NODE),
        ("nodes", 9999 << KIND_BITS | NODE),
        ("nodes", 9999 << KIND_BITS | SPLINE),
        ("nodes", 9999 << KIND_BITS | CAP),
        ("sharpness", np.nan),
    ],
)
def test_damaged_tables_are_refused(table, value):
    mesh = cage(*CUBE)
    plans = analyse(mesh)
    getattr(plans, table).flat[0] = value
    with pytest.raises(PolykilnError, match="damaged"):
        check(plans, mesh)


def test_tables_of_the_wrong_length_are_refused():
    mesh = cage(*CUBE)
    plans = analyse(mesh)
    for each in fields(plans):
        with pytest.raises(PolykilnError, match="damaged"):
            check(replace(plans, **{each.name: getattr(plans, each.name)[:-1]}), mesh)


def test_real_cages_match_uniform_refinement(corpus):
    paths = sorted((corpus / "subd").glob("*/*.obj"))
    assert paths
    for path in paths:
        for mesh in read_scene(path).meshes:
            assert error(mesh, 3 if mesh.face_count > 100 else 5) < 2.5e-5, path.name


def test_any_number_of_fins_on_one_edge_is_cheap():
    count = 40_000
    points = np.random.default_rng(0).random((2 * count + 2, 3))
    plans = analyse(cage(points, np.c_[np.tile((0, 1), (count, 1)), 2 + np.arange(2 * count).reshape(-1, 2)]))
    assert len(plans.roots) == 1 and plans.ring_sizes[0] == 4
