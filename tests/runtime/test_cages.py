"""Cages on the GPU. The CPU's uniform refinement, which is checked against OpenSubdiv, is the oracle."""

from dataclasses import replace

import numpy as np
import pytest
from built_scenes import at
from displaced_models import layer
from drawn import alone, degrees_between, normals_in, picture, unit, view
from plan_cages import CUBE, cage, grid, line, refined_limit, star
from rigged_scenes import arm, chain_skin
from scipy.spatial import KDTree
from tessellated import area_vectors, hills, open_edges, stream_of, tessellating
from trimesh import Trimesh

from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Morph, Rules
from polykiln.formats.reading import read_scene
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.subdivision.uniform import subdivide
from polykiln.pipeline.expanding.cages import cage_of
from polykiln.pipeline.viewing.models import as_cages
from polykiln.runtime import cast
from polykiln.runtime.framing import swept_outline
from polykiln.runtime.layouts import VERTEX
from polykiln.runtime.subdivision import cages
from polykiln.runtime.tessellation.models import cage_shapes, measuring, posed_cages
from polykiln.runtime.world import Placement

pytestmark = pytest.mark.long
AFAR = view([3, 4, 40])
PRISM = (
    [[np.cos(turn), y, -np.sin(turn)] for y in (-1, 1) for turn in np.arange(5) * 0.4 * np.pi],
    [[4, 3, 2, 1, 0], [5, 6, 7], [5, 7, 8, 9], *([n, (n + 1) % 5, 5 + (n + 1) % 5, 5 + n] for n in range(5))],
)
CAGES = {
    "cube": cage(*CUBE),
    "creased cube": cage(*CUBE, creases=[(0, 1, 1.5), (1, 3, 10), (3, 2, 0.5)], corners=[(6, 2)]),
    "polygons": cage(*PRISM),
    "open sheet": cage(*grid(4), creases=line(4, 2.3, row=2)),
    "pole": cage(*star(11)),
    "border pole": cage(*star(4, is_closed=False)),
}


def smooth(scene, *matrix, **fields):
    return Placement(scene, *matrix, smoothing="catmull-clark", **fields)


def gap(points, drawn):
    """The most that any point lies from all that are drawn, as a share of their size."""
    return KDTree(drawn.reshape(-1, 3)).query(points)[0].max() / np.ptp(points, axis=0).max()


def refined_vertices(renderer, seen_from=AFAR, seconds=0.0):
    renderer.draw(seen_from, seconds, "mask")
    [batch] = renderer.batches
    indices = renderer.gpu.read(renderer.buffers["indices"], np.uint32, batch.index_count, 4 * batch.first_index)
    first = batch.base_vertex * VERTEX.dtype.itemsize
    return renderer.gpu.read(renderer.buffers["vertices"], VERTEX.dtype, indices.max() + 1, first)[indices]


def limit_gaps(meshes):
    """In one world, each scaled to fit the view."""
    scales = [np.diag([*[1 / np.abs(mesh.positions).max()] * 3, 1]) for mesh in meshes]
    shown = (smooth(alone(mesh), scale, tessellation=8) for mesh, scale in zip(meshes, scales, strict=True))
    renderer = tessellating(*shown, triangle_budget=None)
    stream = stream_of(renderer, AFAR)
    actors = np.array([role.actor for role in renderer.cast.roles])[stream["record"] - 1]
    return [gap(refined_limit(mesh, 3)[2], stream["position"][actors == n]) for n, mesh in enumerate(meshes)]


def bending_box(**fields):
    """Two units tall, with an elbow half way up."""
    points = np.array([[x, y, z] for y in np.linspace(0, 2, 7) for x, z in ((-1, 1), (1, 1), (1, -1), (-1, -1))])
    walls = [[n, n - n % 4 + (n + 1) % 4, n - n % 4 + (n + 1) % 4 + 4, n + 4] for n in range(24)]
    mesh = cage(points * [0.25, 1, 0.25], [*walls, [3, 2, 1, 0], [24, 25, 26, 27]], **fields)
    mesh = replace(mesh, skin=chain_skin(points[:, 1], 2, 0.4), material_ids=np.zeros(26, np.int32))
    return replace(arm(), meshes=(mesh,))


def bent(mesh):
    """By hand: the second joint, at a height of 1, turned by a right angle about Z."""
    x, y, z = mesh.positions.T
    share = mesh.skin.weights[:, 1:]
    return replace(mesh, positions=np.float32((1 - share) * mesh.positions + share * np.c_[1 - y, 1 + x, z]), skin=None)


def test_points_lie_on_the_limit_surface():
    assert max(limit_gaps(list(CAGES.values()))) < 1e-4


def test_a_quad_that_repeats_a_vertex_is_drawn_whole():
    points = [[1, 0, 0], [0, 0, -1], [-1, 0, 0], [0, 0, 1], [0, 1, 0]]
    sides = [[n, (n + 1) % 4, 4, 4] for n in range(4)]
    lasts = [3, 2, 1, 0], [4, 4, 4, 4], [4, 4, 4, 0], [4, 0, 4, 1]
    assert max(limit_gaps([cage(points, [*sides, last]) for last in lasts])) < 1e-4


def test_points_of_pixars_shapes_lie_on_the_limit_surface(corpus):
    files = [*sorted((corpus / "subd/opensubdiv").glob("*.obj")), corpus / "subd/cages/osd_nonman_edges.obj"]
    assert len(files) > 10
    assert max(limit_gaps([cage_of(read_scene(file).meshes[0]) for file in files])) < 1e-4


@pytest.mark.parametrize("name", ["creased cube", "polygons"])
def test_a_closed_cage_has_no_cracks_at_any_distance(name):
    renderer = tessellating(smooth(alone(CAGES[name])), error_pixels=0.05)
    counts = []
    for distance in (9, 14, 30, 200):
        stream = stream_of(renderer, view([0.3 * distance, 0.2 * distance, distance]))
        assert not len(open_edges(stream))
        counts.append(len(stream))
    assert counts[0] > counts[1] > counts[2] > 3 * counts[3]


@pytest.mark.parametrize("distance", [12, 17, 24, 34])
def test_the_error_on_screen_is_about_that_allowed(distance):
    """A rough sheet is all saddles, where the patterns that join two levels stray most."""
    mesh = cage(*grid(4, bumps=0.35))
    renderer = tessellating(smooth(alone(mesh), at(-2, -2)), error_pixels=0.05)
    corners = np.ascontiguousarray(stream_of(renderer, view([0, 0, distance]))["position"]).reshape(-1, 3)
    points = np.unique(refined_limit(mesh, 5)[2], axis=0)
    bvh = build_bvh(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3))
    pixels = np.linalg.norm(points - [2, 2, distance], axis=1) * 2 * np.tan(np.radians(15)) / 72
    assert 0.025 < (closest_points(bvh, points).distances / pixels).max() < 0.0625


def test_rates_follow_curvature():
    points, faces = grid(8, bumps=0)
    points[2 * 9 + 2, 2] = 1
    stream = stream_of(
        tessellating(smooth(alone(cage(points, faces)), at(-4, -4)), error_pixels=0.05), view([0, 0, 20])
    )
    x, y, _ = stream["position"].mean(axis=1).T
    assert ((np.abs(x - 5.5) < 0.5) & (np.abs(y - 5.5) < 0.5)).sum() == 2
    assert ((x < 3) & (y < 3)).sum() > 200


@pytest.mark.parametrize("method", ["adaptive", "global"])
def test_the_skinned_cage_is_subdivided_and_only_when_it_moves(method):
    scene = bending_box()
    renderer = tessellating(smooth(scene, clip=0, tessellation=4, subdivision=method))
    drawn = (stream_of if method == "adaptive" else refined_vertices)(renderer, AFAR, 1.0)["position"]
    assert gap(refined_limit(bent(scene.meshes[0]), 2)[2], drawn) < 1e-5
    assert "subdivide" in renderer.statistics().gpu_ms
    renderer.draw(view([5, 4, 30]), 1.0, "mask")
    assert not {"deform", "subdivide"} & set(renderer.statistics().gpu_ms)


@pytest.mark.parametrize("method", ["adaptive", "global"])
def test_a_skinned_cage_is_framed_by_its_limit_surface(method):
    scene = bending_box()
    outline = swept_outline(tessellating(smooth(scene, subdivision=method)).cast, [])
    surface = subdivide(scene.meshes[0], 3, limit=True).positions
    np.testing.assert_allclose(np.ptp(outline, axis=0), np.ptp(surface, axis=0), atol=0.02)


def test_a_morph_moves_the_cage():
    mesh = CAGES["cube"]
    offsets = np.float32(np.random.default_rng(0).normal(0, 0.3, (8, 3)))
    morphed = replace(mesh, morphs=(Morph("dent", offsets, default_weight=0.5),))
    drawn = stream_of(tessellating(smooth(alone(morphed), tessellation=4)), AFAR)["position"]
    assert gap(refined_limit(replace(mesh, positions=mesh.positions + offsets / 2), 2)[2], drawn) < 1e-5


def test_cages_that_keep_no_supports_have_the_same_points(monkeypatch):
    monkeypatch.setattr(posed_cages, "MOST_KEPT_SUPPORTS", 1)
    scene = bending_box()
    renderer = tessellating(*(smooth(scene, at(z=z), clip=0, tessellation=4) for z in (0, -9)))
    for seen_from in AFAR, view([3, 4, -40]):  # the nearer has the one slot
        stream = stream_of(renderer, seen_from, 1.0)
        assert not len(open_edges(stream[stream["record"][:, 0] == stream["record"].max()]))
        for record in np.unique(stream["record"]):
            assert (
                gap(refined_limit(bent(scene.meshes[0]), 2)[2], stream["position"][stream["record"] == record]) < 1e-5
            )


@pytest.mark.parametrize("method", ["adaptive", "global"])
@pytest.mark.parametrize("is_textured", [True, False])
def test_normals_and_uvs_are_the_limits(method, is_textured):
    points, faces = grid(3)
    mesh = cage(points, faces, uv_sets=(Attribute(np.float32(grid(3, seed=1)[0][:, :2] / 3)),))
    texture = layer(np.full((2, 2, 3), 65535)).texture if is_textured else None
    scene = alone(replace(mesh, material_ids=np.zeros(9, np.int32)), Material(base_color_texture=texture))
    renderer = tessellating(smooth(scene, tessellation=4, subdivision=method, shows_uvs=not is_textured))
    drawn = (stream_of if method == "adaptive" else refined_vertices)(renderer, AFAR).reshape(-1)
    fine = subdivide(mesh, 2, limit=True)
    nearest = drawn[KDTree(drawn["position"]).query(fine.positions[fine.corners])[1]]
    uvs, normals = (each.values[each.rows(fine.corners)] for each in (fine.uv_sets[0], fine.normals))
    assert np.abs(nearest["uvs"][:, :2] - uvs).max() < 1e-5
    flat = np.ascontiguousarray(nearest["normal"]).view(np.int16).reshape(-1, 2) / 32767
    is_inner = (np.abs(uvs - 0.5) < 0.4).all(axis=1)
    assert degrees_between(unit(np.c_[flat, 1 - np.abs(flat).sum(axis=1)]), normals)[is_inner].max() < 0.05


@pytest.mark.parametrize(("tension", "side"), [("compression", -1), ("stretch", 1)])
def test_wrinkles_rise_where_a_pose_strains_the_cage(tension, side):
    scene = bending_box(uv_sets=(Attribute(np.float32(np.random.default_rng(0).random((28, 2)))),))
    wrinkles = layer(np.full((2, 2, 1), 65535), scale=0.05, tension=tension)
    renderer = tessellating(
        smooth(replace(scene, materials=(Material(displacements=(wrinkles,)),)), clip=0, tessellation=4)
    )
    resting = refined_limit(scene.meshes[0], 2)[2]
    assert gap(resting, stream_of(renderer, AFAR, 0.0)["position"]) < 1e-5
    drawn = stream_of(renderer, AFAR, 1.0)["position"].reshape(-1, 3)
    lifts = KDTree(drawn).query(refined_limit(bent(scene.meshes[0]), 2)[2])[0]
    at_elbow = (np.abs(resting[:, 1] - 1) < 0.01) & (side * resting[:, 0] > 0.2)
    assert 0.02 < lifts[at_elbow].min() <= lifts.max() < 0.0501
    assert lifts[resting[:, 1].argmin()] < 0.002


@pytest.mark.parametrize("height", [0.002, 0.05])
def test_a_pose_s_fine_errors_are_as_if_they_were_measured(monkeypatch, height):
    """Whether its curvature or the map makes most of them."""
    pairs = []

    def both_ways(bench, sampling, at_rest):
        quick = measuring.measure_pose(bench, sampling, at_rest)
        is_fine = (np.arange(12) >= 5) & (np.arange(12) < sampling.depths[:, None])
        whole = measuring.measure(bench, sampling).errors[:, 3]
        pairs.append([np.maximum(each, at_rest.errors[:, 3])[is_fine] for each in (quick.errors[:, 3], whole)])
        return quick

    monkeypatch.setattr(cage_shapes, "measure_pose", both_ways)
    monkeypatch.setattr(measuring, "_MOST_PATCH_WINDOWS", 4)
    monkeypatch.setattr(cast, "_SAMPLED_POSES", 2)
    scene = bending_box(uv_sets=(Attribute(np.float32(np.random.default_rng(0).random((28, 2)))),))
    tessellating(smooth(replace(scene, materials=(Material(displacements=(layer(hills(), scale=height),)),)), clip=0))
    ratios = np.divide(*pairs[-1])
    assert len(ratios) > 30 and ratios.min() >= 1 and np.median(ratios) < 1.1


def test_a_cage_too_costly_to_analyse_is_drawn_by_global_tables(monkeypatch):
    def refuse(_):
        raise cages.TooCostly("it is too tangled.")

    monkeypatch.setattr(cages, "analyse", refuse)
    renderer = tessellating(smooth(alone(CAGES["polygons"]), tessellation=4))
    assert "too tangled" in renderer.cast.warnings[0]
    assert gap(refined_limit(CAGES["polygons"], 2)[2], refined_vertices(renderer)["position"]) < 1e-5


def test_a_crease_narrower_than_the_triangles_is_not_smeared_over_them():
    edges = {tuple(sorted((face[n - 1], face[n]))) for face in CUBE[1] for n in range(4)}
    renderer = tessellating(smooth(alone(cage(*CUBE, creases=[(*edge, 6) for edge in edges]))))
    pixels = picture(renderer, view([0, 0, 6]), "normals")
    assert renderer.statistics().triangles < 200
    assert degrees_between(normals_in(pixels[12:60, 24:72]), np.array([0, 0, 1])).max() < 1


@pytest.mark.parametrize("sharpness", [7.9, 10])
def test_the_fold_at_the_inner_corner_of_a_notch_is_not_smeared_over_its_triangles(sharpness):
    points = [[0, 0, 0], [0.2, 1, 0], [-2, 0.5, 0], [-1, -1, 0], [0.5, -2, 0], [1, 0.2, 0], [1, 1, 0]]
    faces = [[0, 1, 2, 3], [0, 3, 4, 5], [0, 5, 6, 1]]
    notched = cage(points, faces, [(0, 1, sharpness), (0, 5, sharpness)], [(each, sharpness) for each in range(7)])
    drawn = stream_of(tessellating(smooth(alone(notched), tessellation=2)), AFAR)
    # Packed as an octahedron's, in which +Z is the middle.
    assert np.abs(np.ascontiguousarray(drawn["normal"]).view(np.int16)).max() < 100


def test_a_vertex_that_no_face_uses_does_not_widen_the_frame():
    plain, strayed = (cage([*CUBE[0], *stray], CUBE[1]) for stray in ([], [(50, 50, 50)]))
    diagonals = [tessellating(smooth(alone(mesh))).cast.actors[0].diagonal for mesh in (plain, strayed)]
    assert diagonals[0] == pytest.approx(diagonals[1])


def test_a_cage_of_nothing_but_holes_draws_nothing():
    renderer = tessellating(smooth(alone(cage(*CUBE, rules=Rules(holes=np.arange(6, dtype=np.int32))))))
    picture(renderer, AFAR)
    assert renderer.statistics().triangles == 0


def test_a_model_that_is_one_point_draws_nothing():
    point = alone(cage(np.ones((4, 3)), [[0, 1, 2, 3]]))
    for placement in (Placement(point), smooth(point)):
        pixels = picture(tessellating(placement), AFAR)
        assert (pixels == pixels[0, 0]).all()


def test_triangles_that_turn_over_on_a_thin_curved_face_are_lit_as_its_front():
    turns = [0, 0.3, 0.6, 2.6, 4.4]
    rings = [[radius * np.cos(turn), radius * np.sin(turn), 0] for radius in (1, 1.05) for turn in turns]
    band = cage(rings, [[n, n + 5, (n + 1) % 5 + 5, (n + 1) % 5] for n in range(5)])
    renderer, seen_from = tessellating(smooth(alone(band)), size=(480, 480)), view([0.7, 1.1, 3.3])
    assert (area_vectors(stream_of(renderer, seen_from))[:, 2] < 0).any()
    is_covered = picture(renderer, seen_from, "mask")[..., 0] == 255
    assert is_covered.sum() > 30 and picture(renderer, seen_from, "normals")[is_covered, 2].min() == 255


def test_both_methods_give_one_picture():
    scene, seen_from = alone(CAGES["creased cube"]), view([3, 2, 5])
    one, other = (
        picture(tessellating(smooth(scene, subdivision=method), error_pixels=0.05), seen_from)
        for method in ("adaptive", "global")
    )
    assert (one != one[0, 0]).any(axis=2).mean() > 0.15
    assert np.abs(one - other).mean() < 0.5


def test_a_mesh_that_is_split_at_seams_is_smoothed_whole():
    whole = CAGES["cube"]
    split = replace(whole, positions=whole.positions[whole.corners], corners=np.arange(24, dtype=np.int32))
    stream = stream_of(tessellating(smooth(as_cages(alone(split)), tessellation=4)), AFAR)
    assert Trimesh(stream["position"].reshape(-1, 3), np.arange(stream.size).reshape(-1, 3)).is_watertight
    assert gap(refined_limit(whole, 2)[2], stream["position"]) < 1e-5
