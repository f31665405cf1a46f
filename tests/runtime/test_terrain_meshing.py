"""The ground's triangles, as both ways of meshing leave them on the GPU."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from built_scenes import at
from drawn import picture, rays_of, view
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree
from terrain_meshes import (
    RIPPLES,
    Meshed,
    are_on_outline,
    ground_triangles,
    land_renderer,
    on_map,
    ripples_at,
    without_culling,
)
from terrains import lay_road, terrain_of
from tessellated import area_vectors, hilly_floor, listed_triangles, open_edges, stream_of, tessellating

from polykiln.core.terrain import Cave, Crater, Window
from polykiln.geometry.rays import RayScene
from polykiln.geometry.terrain.surface import Surface
from polykiln.gpu.passes import ComputePass
from polykiln.runtime.cascades import SHADOW_SIDE
from polykiln.runtime.terrain.meshing import layouts, sight
from polykiln.runtime.world import Budgets, Land, Placement, Sun

pytestmark = pytest.mark.long
SIZE, FIELD_OF_VIEW, ALLOWED = (400, 225), 60.0, 0.5
CELL = 2.0, 3.0
FAR_AWAY = 1e6, 300.0, -1e6
CRATERS = Crater(310, 240, 9, 3), Crater(322, 251, 4, 2)


@pytest.fixture(params=["quadtree", "bisection"])
def meshing(request):
    return request.param


@functools.cache
def hills(roughness=1.0):
    """Neither side is a power of two. A road crosses them, and one corner is a plain."""
    noise = np.random.default_rng(0).normal(size=(203, 331))
    heights = sum(gaussian_filter(noise, width) * width**2 for width in (1, 2, 4, 8, 16))
    heights *= roughness * np.clip(np.hypot(*np.indices(noise.shape)) / 40 - 2, 0, 1)
    terrain = terrain_of((heights + 900).astype(np.float32), CELL)
    road = lay_road(Surface(terrain), np.array([[20, 30], [280, 230], [600, 330.0]]), width=7, layer=0)
    return replace(terrain, roads=(road,))


def meshed(meshing, terrain=None, *, size=SIZE, position=(0, 0, 0), **options):
    return Meshed(Land(terrain or hills(), position, meshing, craters=CRATERS), size, RIPPLES, **options)


def looking(mesh, x, z, above, toward):
    height = mesh.ground.surface.filled_height_at(np.array([x], float), np.array([z], float))[0]
    position = np.add(mesh.world.land.position, (x, height + above, z))
    return view(position, position + toward, FIELD_OF_VIEW)


def random_views(mesh, count, seed):
    """In turn: on the ground, high up, and off the map."""
    random, size = np.random.default_rng(seed), np.array(mesh.ground.terrain.grid.size)
    for number in range(count):
        place = random.uniform(0, size) if number % 3 < 2 else size * random.choice([-0.2, 1.1], 2)
        across = random.uniform(0, size) - place
        above = (random.uniform(0.3, 3), random.uniform(30, 600), 40)[number % 3]
        yield looking(mesh, *place, above, (across[0], -above, across[1]))


def inner_edges(mesh, seen_from, triangles):
    """The open ones that are not on the map's border. A T-junction leaves three."""
    edges = on_map(open_edges(triangles), mesh, seen_from)
    size = mesh.ground.terrain.grid.size
    return edges[~are_on_outline(edges, (0, 0), size, 1e-6 * max(size))]


def assert_one_sheet(mesh, seen_from, triangles):
    areas = area_vectors(triangles)[:, 1]
    assert not len(inner_edges(mesh, seen_from, triangles))
    assert areas.min() > 0
    assert areas.sum() == pytest.approx(np.prod(mesh.ground.terrain.grid.size), rel=1e-6)


def patches_of(mesh):
    [count] = mesh.gpu.read(mesh.mesher.buffers["counts"], np.uint32, 1).tolist()
    return mesh.gpu.read(mesh.mesher.buffers["patches"], layouts.PATCH.dtype, count)


def as_set(triangles):
    return np.sort(np.ascontiguousarray(triangles["position"]).reshape(-1, 9).view("V36")[:, 0]).tobytes()


def rays_on(positions, origins, directions):
    corners = np.ascontiguousarray(positions, np.float32).reshape(-1, 3)
    scene = RayScene(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3))
    return scene.first_hits(*np.broadcast_arrays(origins, directions)).distances


def test_it_is_one_sheet_from_any_camera(meshing):
    mesh = meshed(meshing, position=FAR_AWAY)
    for seen_from in random_views(mesh, 6, seed=1):
        assert_one_sheet(mesh, seen_from, ground_triangles(mesh, seen_from))


@pytest.mark.parametrize("pages", [1, 3])
def test_it_is_one_sheet_with_pages_missing_and_the_camera_moving(meshing, pages):
    mesh = meshed(meshing, budgets=Budgets(height_bytes=140_000 * pages))
    for start in random_views(mesh, 3, seed=pages):
        for step in range(2):
            seen_from = replace(start, position=start.position + 0.2 * step, target=start.target + 0.2 * step)
            assert_one_sheet(mesh, seen_from, ground_triangles(mesh, seen_from, settles=False))
            assert mesh.mesher.is_busy == (step and meshing == "bisection")


@pytest.mark.parametrize(("shape", "cell"), [((2, 2), (1, 1)), ((129, 129), (0.01, 0.01)), ((3, 700), (1, 40))])
def test_maps_of_odd_shapes_end_at_their_last_samples(meshing, shape, cell):
    heights = np.random.default_rng(0).normal(0, min(cell), shape).astype(np.float32)
    mesh = Meshed(Land(terrain_of(heights, cell), meshing=meshing), SIZE, RIPPLES)
    for x, z in ((0, 0), mesh.ground.terrain.grid.size):
        seen_from = looking(mesh, x, z, 2 * min(cell), (0.1 - x, -1, 0.1 - z))
        assert_one_sheet(mesh, seen_from, ground_triangles(mesh, seen_from))


def errors_and_widths(mesh, seen_from):
    """In pixels, at a random point of each triangle in view. The last are level spacings, in the picture's middle."""
    mesh.draw_settled(seen_from)
    corners = listed_triangles(mesh)["position"].astype(float)
    corners = corners[np.lexsort(corners.reshape(-1, 9).T)]  # the GPU lists them in any order
    points = np.einsum("tc,tcx->tx", np.random.default_rng(0).dirichlet([1, 1, 1], len(corners)), corners)
    is_ahead = -points @ seen_from.world_from_view[:, 2] > 0.6 * np.linalg.norm(points, axis=1)
    corners, points = corners[is_ahead], points[is_ahead]
    (x, y, z), distances = on_map(points, mesh, seen_from).T, np.linalg.norm(points, axis=1)
    errors = abs(y - mesh.ground.surface.height_at(x, z) - ripples_at(x, z, distances))
    edges = corners - np.roll(corners, 1, axis=1)
    widths, spacings = (np.linalg.norm(each, axis=2).max(axis=1) for each in (edges, edges[:, :, ::2]))
    pixel = 2 * np.tan(np.radians(FIELD_OF_VIEW / 2)) / mesh.size[1]
    pixels = pixel * -points @ seen_from.world_from_view[:, 2]
    return errors / pixels, widths / pixels, spacings / (pixel * distances)


def by_marks(mesh):
    return looking(mesh, 296, 228, 6, (1, -0.4, 1)), looking(mesh, 30, 34, 1.5, (1, -0.2, 1))


def test_it_follows_the_surface_with_its_roads_craters_and_relief(meshing, monkeypatch):
    """With triangles as small as the error asks. A quadtree's split is complete at 1.4 times the error allowed."""
    monkeypatch.setattr(sight, "SPACING_SHARE", 1.0)
    mesh = meshed(meshing, size=(160, 90), room_bytes=30_000_000)
    errors = np.hstack([errors_and_widths(mesh, each)[0] for each in (*by_marks(mesh), *random_views(mesh, 3, seed=2))])
    assert ALLOWED / 2 < errors.max() < 1.42 * ALLOWED


def test_only_triangles_too_small_to_split_pass_the_error(meshing):
    mesh = meshed(meshing, hills(0.1), size=(960, 540), room_bytes=30_000_000)
    errors, widths, spacings = errors_and_widths(mesh, by_marks(mesh)[0])
    # A spacing of 10 pixels is not halved. A split completes at 1.42 times that, and a cell is longer than wide.
    could_split = spacings > 10 * 1.42 * max(CELL) / np.sqrt(np.prod(CELL))
    assert could_split.sum() > 200 and errors[could_split].max() < 1.42 * ALLOWED
    assert np.percentile(errors, 90) < 1.42 * ALLOWED and np.percentile(widths, 10) > 6


def test_a_plain_takes_few_triangles(meshing):
    mesh = Meshed(Land(terrain_of(np.zeros((300, 300), np.float32), 10.0), meshing=meshing), (1920, 1080), RIPPLES)
    assert len(ground_triangles(mesh, view((1000, 100, 1000), (2000, 0, 2000), FIELD_OF_VIEW))) < 13_000


def movement(mesh, before, after):
    """The most by which the ground rises or falls between two frames, over its distance."""
    one = ground_triangles(mesh, before)["position"]
    other = ground_triangles(mesh, after)["position"] + (after.position - before.position)
    points = max(one, other, key=len).mean(axis=1)
    rises = np.subtract(*(rays_on(each, points + np.array([0, 50, 0]), [0, -1.0, 0]) for each in (one, other)))
    return np.max(abs(rises) / np.linalg.norm(points, axis=1))


@pytest.mark.parametrize(("size", "room_bytes"), [((256, 144), 12_000_000), ((1280, 720), 2_000_000)])
def test_nothing_pops_where_the_triangles_change(meshing, size, room_bytes):
    """It closes in on frames between which a split is made, with room to spare and without."""
    mesh, moved = meshed(meshing, size=size, room_bytes=room_bytes), []
    start = looking(mesh, 200, 150, 40, (1, -0.3, 0.6))

    def view_at(share):
        position = start.position + np.multiply(share, [30, 0, 20])
        return view(position, position + np.array([1, -0.3, 0.6 + 0.1 * share]), FIELD_OF_VIEW)

    def patches_at(share):
        with without_culling(mesh), pytest.MonkeyPatch.context() as patch:
            patch.setattr(ComputePass, "dispatch_workgroups_indirect", lambda *_: None)  # nothing need be diced
            mesh.draw_settled(view_at(share))
        return {(*each["origin"], *each["across"]) for each in patches_of(mesh)}

    for first in range(2):
        low, high, patches = first, first + 1, patches_at(first)
        moved.append(movement(mesh, view_at(low), view_at(high)))
        for _ in range(11):
            middle = (low + high) / 2
            low, high = (middle, high) if patches_at(middle) == patches else (low, middle)
        assert patches_at(high) != patches and movement(mesh, view_at(low), view_at(high)) < min(moved) / 50


def test_a_small_room_holds_and_is_used(meshing):
    mesh = meshed(meshing, size=(3840, 2160), room_bytes=3_000_000)
    size = mesh.mesher.share.size
    for seen_from in random_views(mesh, 3, seed=3):
        assert_one_sheet(mesh, seen_from, ground_triangles(mesh, seen_from))
        assert 0.6 * size.tiles < len(patches_of(mesh)) <= size.tiles
    assert 48 * size.vertices + 4 * mesh.tessellator.room.index_count + 16 * size.runs <= 3_000_000


def test_cascades_whose_lists_would_not_fit_share_one(meshing):
    mesh = meshed(meshing, size=(1920, 1080), room_bytes=3_000_000)
    seen_from, tessellator = looking(mesh, 300, 300, 2, (1, 0, 1)), mesh.tessellator
    with without_culling(mesh):
        mesh.draw_settled(seen_from, mode="shaded")
    counts, firsts = tessellator.draws()["index_count"], tessellator.draws()["first_index"]
    assert counts.sum() > tessellator.room.index_count >= (firsts + counts).max() - tessellator.first_index
    assert len({as_set(listed_triangles(mesh, eye)) for eye in range(5)}) == 1
    assert_one_sheet(mesh, seen_from, listed_triangles(mesh, 4))


def test_a_table_that_overflows_leaves_no_crack(monkeypatch):
    monkeypatch.setitem(layouts.CONSTANTS, "SLOT_BITS", 6)
    mesh = meshed("bisection")
    seen_from = looking(mesh, 300, 300, 2, (1, 0, 1))
    assert_one_sheet(mesh, seen_from, ground_triangles(mesh, seen_from))
    assert mesh.gpu.read(mesh.mesher.buffers["table"], np.uint32, 3)[2] > 0


def test_the_mesh_is_the_same_whatever_came_before(meshing):
    mesh = meshed(meshing)
    here, *elsewhere = random_views(mesh, 3, seed=4)
    first = as_set(ground_triangles(mesh, here))
    for other in elsewhere:
        mesh.draw_settled(other)
        assert as_set(ground_triangles(mesh, here, settles=False)) == first
    for step in range(12, 0, -1):
        shift = np.array([0.3, 0.1, 0]) * step
        mesh.draw(replace(here, position=here.position + shift, target=here.target + shift))
    assert mesh.mesher.settle() == (meshing == "bisection")
    assert as_set(ground_triangles(mesh, here, settles=False)) == first
    assert as_set(ground_triangles(mesh, here)) == first


def test_centimetres_hold_still_at_the_far_end_of_a_map_of_1000_km(meshing):
    heights = np.random.default_rng(0).normal(3000, 100, (251, 251)).astype(np.float32)
    mesh = Meshed(Land(terrain_of(heights, 4000.0), meshing=meshing), (640, 360), RIPPLES, room_bytes=30_000_000)
    start, found = looking(mesh, 999_000.3, 998_000.7, 0.5, (1, -1, 0)), []
    for seen_from in (start, replace(start, position=start.position + 1e-4, target=start.target + 1e-4)):
        triangles = ground_triangles(mesh, seen_from)
        nearest = triangles[np.linalg.norm(triangles["position"], axis=2).max(axis=1) < 0.8]
        found.append(on_map(nearest["position"], mesh, seen_from).reshape(-1, 3) - start.position)
    assert_one_sheet(mesh, seen_from, triangles)
    assert np.sqrt(2 * area_vectors(nearest)[:, 1]).min() < 0.04
    inner = found[0][np.linalg.norm(found[0], axis=1) < 0.65]
    assert len(inner) > 500 and KDTree(found[1]).query(inner)[0].max() < 1e-6


def test_holes_are_cut_along_their_cells(meshing):
    holes = np.zeros((150, 170), bool)
    holes[61:70, 123:134] = True
    mesh = Meshed(
        Land(terrain_of(np.zeros(holes.shape, np.float32), CELL, holes=holes), meshing=meshing), SIZE, RIPPLES
    )
    seen_from = view((230, 40, 170), (257, 0, 196), FIELD_OF_VIEW)
    triangles = ground_triangles(mesh, seen_from)
    assert are_on_outline(inner_edges(mesh, seen_from, triangles), (246, 183), (268, 210), 1e-3).all()
    assert area_vectors(triangles)[:, 1].sum() == pytest.approx(338 * 447 - 22 * 27, abs=0.1)


def test_an_open_cave_has_the_edges_of_its_rim_and_no_others(meshing):
    terrain = hills()
    steps = [(1, 0)] * 24 + [(0, 1)] * 16 + [(-1, 0)] * 24 + [(0, -1)] * 16
    x, z = ((np.cumsum([(0, 0), *steps[:-1]], axis=0) / 2 + [128, 90]) * CELL).T
    heights = Surface(terrain).height_at(x, z).astype(np.float32)
    cave = Cave(Window(90, 128, 9, 13), terrain.grid.cell_bits - 1, heights, (0, 1), 0, {})
    mesh, rim = meshed(meshing, replace(terrain, caves=(cave,))), np.column_stack([x, heights, z])
    mesh.ground.open_caves = 1
    for seen_from in (looking(mesh, 255.7, 269.8, 0.6, (1, -0.5, 1)), *random_views(mesh, 3, seed=5)):
        edges = inner_edges(mesh, seen_from, ground_triangles(mesh, seen_from))
        distances, numbers = KDTree(rim).query(edges)
        assert distances.max() < 1e-3
        assert sorted(np.sort(numbers).tolist()) == sorted(sorted([n, (n + 1) % 80]) for n in range(80))
    mesh.ground.open_caves = 0
    assert_one_sheet(mesh, seen_from, ground_triangles(mesh, seen_from))


def test_culling_leaves_all_that_a_ray_from_the_camera_or_to_the_sun_meets(meshing):
    sun = np.array([-0.8, 0.2, 0.55]) / np.linalg.norm([-0.8, 0.2, 0.55])
    mesh, shadowed = meshed(meshing, sun=Sun(tuple(sun))), np.zeros(4)
    for seen_from in (*by_marks(mesh), looking(mesh, 600, 500, 90, (-1, -0.4, -0.3))):
        whole = ground_triangles(mesh, seen_from)["position"]
        mesh.draw(seen_from, mode="shaded")
        seen, *casting = (listed_triangles(mesh, eye)["position"] for eye in range(5))
        assert len(seen) < 0.7 * len(whole) and sum(map(len, casting)) < len(whole)
        rays = rays_of(seen_from, (96, 54)).reshape(-1, 3)
        distances = rays_on(whole, np.zeros(3), rays)
        assert np.allclose(rays_on(seen, np.zeros(3), rays), distances, rtol=1e-4)
        points = rays[np.isfinite(distances)] * distances[np.isfinite(distances), None]
        numbers = np.searchsorted([20, 80, 320], -points @ seen_from.world_from_view[:, 2])
        for number, cascade in enumerate(mesh.frame["cascades"][0]):
            own = through_texels(points[numbers == number] + [0, 2 * cascade["texel"], 0], cascade)
            own = own[np.isfinite(rays_on(whole, own, [0, -1.0, 0])) & np.isfinite(rays_on(whole, own, sun))]
            shadowed[number] += len(own)
            assert not len(own) or np.isfinite(rays_on(casting[number], own, sun)).all()
    assert shadowed.min() > 0


def through_texels(points, cascade):
    """Moved across the sun's rays, onto the nearest that a cascade samples."""
    rows, half = cascade["clip_from_world"][:2].astype(float), SHADOW_SIDE / 2
    texels = (points @ rows[:, :3].T + rows[:, 3]) * half
    return points + (np.floor(texels) + 0.5 - texels) / half @ np.linalg.pinv(rows[:, :3]).T


def test_a_picture_has_the_surface_s_outline_and_its_levels(meshing):
    renderer = land_renderer(Land(hills(), meshing=meshing), size=(96, 54), budgets=Budgets(error_pixels=0.1))
    seen_from = view((-60, 1010, 40), (300, 900, 300), FIELD_OF_VIEW)
    renderer.draw_settled(seen_from, mode="mask")
    mask, rays = renderer.pixels()[:, :, 0].ravel(), rays_of(seen_from, (96, 54)).reshape(-1, 3)
    is_hit = np.isfinite(Surface(hills()).raycast(np.broadcast_to(seen_from.position, rays.shape), rays))
    assert 0.2 < is_hit.mean() < 0.8 and (mask[is_hit] > 0).mean() > 0.995 and (mask[~is_hit] < 255).mean() > 0.995
    assert renderer.statistics().triangles == len(stream_of(renderer, seen_from))
    renderer.draw_settled(seen_from, mode="lod")
    rows = np.flatnonzero(mask.reshape(54, 96)[:, 48] == 255)
    far, near = renderer.pixels()[rows[[0, -1]], 48].astype(int)
    assert near[2] - near[0] > far[2] - far[0] + 20


def test_ground_and_models_share_the_tessellator_and_are_each_as_alone():
    land, seen_from = Land(hills()), view((40, 903, 36), (40, 901, 40), FIELD_OF_VIEW)
    mirrored = Placement(hilly_floor(double_sided=False), at(40, 901, 40, scale=(-1, 1, 1)))
    settings = {"size": (96, 54), "triangle_budget": 20_000}
    renderers = (
        land_renderer(land, mirrored, **settings),
        land_renderer(land, **settings),
        tessellating(mirrored, **settings),
    )
    for renderer in renderers:
        renderer.draw_settled(seen_from, mode="mask")
    both, ground, model = (each.tessellator.draws()["index_count"][:, 0].tolist() for each in renderers)
    assert both == ground + model and min(both) > 0
    is_model = renderers[2].pixels()[:, :, 0] == 255
    together, _, apart = (picture(each, seen_from, "normals")[is_model] for each in renderers)
    assert is_model.sum() > 100 and np.abs(together - apart).max() <= 1
