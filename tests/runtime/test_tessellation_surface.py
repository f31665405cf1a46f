"""The tessellated surface is the right one, and has no cracks."""

from dataclasses import replace

import numpy as np
import pytest
from built_scenes import at
from displaced_models import layer, noisy_ball, scene_of
from drawn import alone, degrees_between, floor, normals_in, on_floor, picture, unit, view
from rigged_scenes import arm, chain_skin
from scipy.spatial import KDTree
from shapes import box, sphere
from tessellated import (
    area_vectors,
    drum,
    hill_heights,
    hills,
    hilly_floor,
    open_edges,
    stream_of,
    tessellating,
    with_uvs,
)

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute, Morph, Shell
from polykiln.core.patches import lattice
from polykiln.formats.images import decode_image
from polykiln.geometry.displacing import DisplacedSurface
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.triangulate import as_polymesh
from polykiln.runtime.world import Placement

FRONT = view((0.5, 0.8, 2))


def views_of_all(count, center=(0, 0, 0), radius=0.35):
    random = np.random.default_rng(1)
    for direction in unit(random.normal(size=(count, 3))):
        distance = radius * 2 ** random.uniform(0.4, 4)
        angle = min(np.degrees(2 * np.arcsin(radius / distance)) * 2 ** random.uniform(0, 1.5), 120)
        yield view(center + direction * distance, center, angle)


def hard_box():
    mesh = with_uvs(box(size=(0.3, 0.3, 0.3)))
    mesh = replace(mesh, normals=shading_normals(mesh), material_ids=np.int32(np.arange(12) // 4 % 2))
    return scene_of(mesh, (Material(displacements=(layer(hills(16), scale=0.05),)), Material(double_sided=False)))


def bending(mesh, materials):
    """A ball round the elbow, which also swells."""
    swelling = Morph("swelling", 0.2 * mesh.positions, default_weight=0.5)
    positions = mesh.positions + np.float32([0, 1, 0])
    mesh = replace(mesh, positions=positions, skin=chain_skin(positions[:, 1], 2), morphs=(swelling,))
    return replace(arm(), meshes=(as_polymesh(mesh),), materials=tuple(materials))


CLOSED = {
    "seams, layers and patterns": lambda: Placement(scene_of(*noisy_ball())),
    "no directions": lambda: Placement(scene_of(*noisy_ball(has_shell=False)), np.diag([-1.0, 0.5, 1, 1])),
    "hard edges and a plain material": lambda: Placement(hard_box()),
    "pn": lambda: Placement(alone(drum()), smoothing="pn"),
    "phong": lambda: Placement(alone(drum()), smoothing="phong"),
}


@pytest.mark.parametrize("name", CLOSED)
def test_a_closed_model_has_no_open_edge_from_anywhere(name):
    renderer, rates = tessellating(CLOSED[name](), error_pixels=0.1), set()
    for seen_from in views_of_all(6, radius=0.4):
        triangles = stream_of(renderer, seen_from)
        assert len(open_edges(triangles)) == 0
        assert (area_vectors(triangles) * triangles["position"][:, 0]).sum() > 0
        rates |= set(triangles["rate"].flat)
    assert len(rates) > 1


@pytest.mark.parametrize("budget", [150_000, 20_000, 2_000, 1])
def test_nor_when_patches_are_split_and_the_rate_is_lowered(budget):
    renderer = tessellating(hard_box(), error_pixels=0.004, triangle_budget=budget)
    for seen_from in views_of_all(3):
        triangles = stream_of(renderer, seen_from)
        assert len(open_edges(triangles)) == 0
        assert max(budget / 8, 12) <= len(triangles) == renderer.statistics().triangles <= max(budget, 12)
        assert budget < 20_000 or triangles["rate"].max() > 16


@pytest.mark.parametrize("smoothing", [None, "pn"])
def test_nor_in_any_pose(smoothing):
    mesh, materials = noisy_ball()
    scene = bending(mesh, [Material(), Material()] if smoothing else materials)
    renderer = tessellating(Placement(scene, clip=0, smoothing=smoothing), error_pixels=0.1)
    for seconds, seen_from in zip((0.2, 0.6, 1.0), views_of_all(3, (0, 1, 0), 0.5), strict=True):
        triangles = stream_of(renderer, seen_from, seconds)
        assert len(triangles) > 4 * 80
        assert len(open_edges(triangles)) == 0


def test_close_up_it_is_open_only_where_it_was_culled_and_nothing_folds():
    renderer = tessellating(hilly_floor(20, tiles=8), error_pixels=0.3)
    random, open_count = np.random.default_rng(2), 0
    for _ in range(4):
        position = random.uniform([-10, 0.35, -10], [10, 1, 10])
        seen_from = view(position, position + random.uniform([-1, -1, -1], [1, -0.2, 1]), 60)
        triangles = stream_of(renderer, seen_from)
        assert len(set(triangles["rate"].flat)) > 2
        ends = open_edges(triangles).reshape(-1, 3)
        x, y, z = ((ends[np.abs(ends).max(axis=1) < 19.99] - position) @ seen_from.world_from_view).T
        open_count += len(z)
        assert (np.maximum(np.abs(x) * 3 / 4, np.abs(y)) > -z * np.tan(np.radians(30))).all()
        areas = area_vectors(triangles)[:, 1]
        assert -areas[areas < 0].sum() < 1e-6 * areas.sum()
    assert open_count


def reference_points(mesh, materials, segments):
    weights = lattice(segments) / segments
    faces = np.repeat(np.arange(len(mesh.faces)), len(weights))
    return DisplacedSurface(mesh, materials, decode_image).points(faces, np.tile(weights, (len(mesh.faces), 1)))


def assert_same_points(triangles, expected, tolerance):
    points = np.unique(triangles["position"].reshape(-1, 3), axis=0)
    assert KDTree(expected).query(points)[0].max() < tolerance
    assert KDTree(points).query(expected)[0].max() < tolerance


def in_the_order_of_primitives(mesh):
    return mesh.take_faces(np.argsort(mesh.material_ids, kind="stable"))


@pytest.mark.parametrize(("segments", "has_shell"), [(1, True), (5, True), (16, False), (24, True)])
def test_pinned_points_are_the_references(segments, has_shell):
    mesh, materials = noisy_ball(has_shell=has_shell)
    mesh = in_the_order_of_primitives(mesh)
    triangles = stream_of(tessellating(Placement(scene_of(mesh, materials), tessellation=segments)), FRONT)
    assert len(triangles) == 80 * segments**2
    assert set(triangles["rate"].flat) == {segments}
    assert len(open_edges(triangles)) == 0
    assert_same_points(triangles, reference_points(mesh, materials, segments), 1e-5)


@pytest.mark.parametrize("wrap", [("repeat", "mirror"), ("clamp", "repeat")])
def test_so_are_those_of_layers_that_tile(wrap):
    mesh, _ = noisy_ball()
    random = np.random.default_rng(3)
    heights = layer(random.integers(0, 65536, (5, 7, 1)), scale=0.03, bias=-0.01)
    tiling = replace(heights.texture, wrap=wrap, scale=(3.0, -2.5), rotation=0.4, offset=(-1.2, 0.3))
    coarse = Texture(Image("bytes", pixels=random.integers(0, 256, (3, 3, 4), np.uint8)), nearest=True)
    layers = replace(heights, texture=tiling), replace(heights, texture=coarse, scale=-0.02)
    mesh, materials = in_the_order_of_primitives(mesh), (Material(displacements=layers), Material())
    triangles = stream_of(tessellating(Placement(scene_of(mesh, materials), tessellation=7)), FRONT)
    assert_same_points(triangles, reference_points(mesh, materials, 7), 1e-5)


@pytest.mark.parametrize("has_shell", [True, False])
def test_displacement_turns_and_scales_with_the_skin(has_shell):
    mesh, materials = noisy_ball(has_shell=has_shell)
    mesh = in_the_order_of_primitives(mesh)
    forearm = replace(mesh, positions=mesh.positions + np.float32([0, 2, 0]), skin=chain_skin(np.full(42, 2.0), 2))
    scene = replace(arm(), meshes=(as_polymesh(forearm),), materials=materials)
    renderer = tessellating(Placement(scene, np.diag([2.0, 2, 2, 1]), clip=0, tessellation=4))
    triangles = stream_of(renderer, view((-2, 2, 8), (-2, 2, 0)), 1.0)
    x, y, z = reference_points(mesh, materials, 4).T
    assert_same_points(triangles, 2 * np.column_stack([-1 - y, 1 + x, z]), 5e-5)


@pytest.mark.parametrize("error_pixels", [0.1, 0.4])
def test_the_error_on_screen_is_near_what_was_asked(error_pixels):
    seen_from = view((0.3, 2.5, 4))
    triangles = stream_of(tessellating(hilly_floor(), error_pixels=error_pixels), seen_from)
    middles = triangles["position"].mean(axis=1)
    pixels = np.linalg.norm(middles - seen_from.position, axis=1) * 2 * np.tan(np.radians(15)) / 72
    worst = (np.abs(middles[:, 1] - 0.3 * hill_heights(middles, 1, 1)) / pixels).max()
    assert error_pixels / 8 < worst < 1.5 * error_pixels


@pytest.mark.parametrize(("smoothing", "middle"), [("pn", 0.25), ("phong", 0.375)])
def test_an_edge_bulges_as_its_formula_says(smoothing, middle):
    """Between points of a unit sphere with an angle of cosine c, a tangent plane lies 1 - c above the other end."""
    ball = sphere(0, radius=1)
    scene = alone(as_polymesh(replace(ball, normals=Attribute(ball.positions))))
    triangles = stream_of(tessellating(Placement(scene, smoothing=smoothing, tessellation=2)), view((0, 0, 9)))
    cosine = 5**-0.5
    expected = np.sqrt((1 + cosine) / 2) * (1 + middle * (1 - cosine))
    assert np.unique(np.linalg.norm(triangles["position"], axis=2).round(3)) == pytest.approx(
        sorted([expected, 1]), abs=1e-3
    )


def test_a_cap_stays_flat_and_reaches_its_rounded_side():
    triangles = stream_of(tessellating(Placement(alone(drum()), smoothing="pn", tessellation=8)), FRONT)
    points = triangles["position"].reshape(-1, 3)
    assert np.abs(points[:, 2]).max() == pytest.approx(0.2, abs=1e-4)
    # An octagon has 0.9 of its circle's area.
    assert area_vectors(triangles)[:, 2].clip(0).sum() == pytest.approx(np.pi * 0.3**2, rel=0.02)


def test_with_no_normal_map_it_is_lit_by_its_own_slopes():
    above = view((0, 60, 1e-3), field_of_view_deg=1.5)
    seen = normals_in(picture(tessellating(hilly_floor(height=0.2), error_pixels=0.1), above, "normals"))
    points = on_floor(above, 0.1)
    rises = [0.2 * (hill_heights(points + step, 1, 1) - hill_heights(points - step, 1, 1)) for step in 1e-3 * np.eye(3)]
    expected = unit(np.stack([-rises[0], np.full_like(rises[0], 2e-3), -rises[2]], axis=-1))
    assert degrees_between(seen, expected)[:, 8:-8].max() < 2


def test_with_one_it_keeps_the_bases_frame():
    flat = Texture(Image("normals", pixels=np.full((2, 2, 3), (128, 128, 255), np.uint8)))
    renderer, above = tessellating(hilly_floor(normal_texture=flat)), view((0, 3, 1e-3))
    assert degrees_between(normals_in(picture(renderer, above, "normals"))[8:-8, 20:-20], [0, 1, 0]).max() < 1
    assert degrees_between(normals_in(picture(renderer, above, "tangents"))[8:-8, 20:-20], [1, 0, 0]).max() < 1


def test_a_map_that_is_level_leaves_a_smooth_base_smooth():
    ball = with_uvs(sphere(1))
    ball = as_polymesh(replace(ball, normals=Attribute(4 * ball.positions)))
    level = Material(displacements=(layer([[[0]]]),))
    pinned, plain = Placement(alone(ball, level), tessellation=4), Placement(alone(ball))
    one, other = (picture(tessellating(each), FRONT, "normals") for each in (pinned, plain))
    assert np.percentile(np.abs(one - other), 99) <= 2


def test_the_outline_takes_in_a_large_vector():
    up = layer(np.full((2, 2, 3), (0, 0, 65535)), scale=5.0, is_vector=True)
    sheet = replace(floor(), shell=Shell(np.tile(np.float32([0, 2, 0]), (4, 1))))
    renderer = tessellating(Placement(alone(sheet, Material(displacements=(up,))), at(y=1)))
    assert renderer.cast.outline()[:, 1].max() == pytest.approx(11)
    assert picture(renderer, view((0, 12, 1), (0, 11, 0)), "mask").min() == 255
