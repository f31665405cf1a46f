"""What the tessellator spends in a frame, and what the passes make of it."""

import copy
import gc
from dataclasses import replace

import numpy as np
import pytest
from built_scenes import at, polygons
from displaced_models import layer, noisy_ball, scene_of
from drawn import alone, floor, on_floor, picture, renderer_of, view
from scipy.ndimage import median_filter
from tessellated import hill_heights, hills, hilly_floor, open_edges, stream_of, tessellating

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Material
from polykiln.core.mesh import Attribute
from polykiln.core.patches import WHOLE, Patches, lattice
from polykiln.gpu.context import shared_gpu
from polykiln.runtime.environment import Environment
from polykiln.runtime.world import Decal, Placement, Sun

ABOVE = view((0, 60, 1e-3), field_of_view_deg=2)
ASLANT = view((1, 2.5, 4))
GREY = {"base_color": (0.5, 0.5, 0.5, 1), "roughness": 1}


def baked(scene):
    """The same surface as plain triangles, from the formula."""
    z, x = np.mgrid[-1:1:65j, -1:1:65j]
    points = np.stack([x, 0 * x, z], axis=-1).reshape(-1, 3)
    points[:, 1] = scene.materials[0].displacements[0].scale * hill_heights(points, 1, 1)
    first = (np.arange(64)[:, None] * 65 + np.arange(64)).reshape(-1, 1)
    faces = np.concatenate([first + np.array([0, 65, 66]), first + np.array([0, 66, 1])])
    return alone(polygons(points, faces.tolist()), replace(scene.materials[0], displacements=()))


def test_triangles_go_where_the_detail_is():
    heights = hills()
    heights[:, 16:] = 0
    squares = [[x + dx, 0, z] for x in (-1, 0.2) for dx, z in ((0, 1), (0.8, 1), (0.8, -1), (0, -1))]
    uvs = Attribute(np.float32(np.array(squares)[:, [0, 2]] * 0.45 + 0.5))
    mesh = polygons(squares, [[0, 1, 2], [0, 2, 3], [4, 5, 6], [4, 6, 7]], uv_sets=(uvs,))
    triangles = stream_of(tessellating(alone(mesh, Material(displacements=(layer(heights, scale=0.2),)))), ABOVE)
    is_level = triangles["position"][:, 0, 0] > 0
    assert is_level.sum() == 2
    assert (~is_level).sum() > 200


def test_a_pattern_that_hits_a_ridge_spares_triangles():
    # The ridge runs 0.3 of the way from the first corner to the opposite edge, and the pattern puts a half there.
    heights = np.interp((np.arange(200) + 0.5) / 200, [0, 0.3, 1], [0, 65535, 0])[None, :, None]
    material = Material(displacements=(layer(heights, scale=0.3),))
    uvs = Attribute(np.float32([[0.01, 0], [0.99, 0], [0.99, 1]]))
    plain = polygons([[-1, 0, 0], [1, 0, 1], [1, 0, -1]], [[0, 1, 2]], uv_sets=(uvs,))
    even = lattice(8)[:, 1:] / 8
    away = even.sum(axis=1, keepdims=True)
    moved = np.rint(WHOLE * even / np.maximum(away, 1e-9) * np.interp(away, [0, 0.5, 1], [0, 0.29 / 0.98, 1]))
    pattern = np.uint16(np.column_stack([WHOLE - moved.sum(axis=1), moved]))[None]
    fitted = replace(plain, patches=Patches(np.zeros((1, 6), np.float32), np.zeros(1, np.int32), pattern))
    many, few = (stream_of(tessellating(alone(each, material)), ABOVE) for each in (plain, fitted))
    assert len(few) < len(many) / 10
    assert few["position"][..., 1].max() == pytest.approx(0.3, abs=0.003)


def test_far_away_the_base_is_drawn_with_no_displacement():
    renderer = tessellating(hilly_floor())
    far, farther = (stream_of(renderer, view((0, distance, 1))) for distance in (80, 400))
    assert 0 < far["position"][..., 1].max() < 0.9 * 0.15
    assert len(farther) == 2
    assert not farther["position"][..., 1].any()


def test_what_is_out_of_sight_is_kept_only_for_its_shadow():
    overhead = Placement(hilly_floor(0.3, height=0.1), at(y=3))
    sun, low = Sun(toward=(0, 1, 0)), view((0, 1.5, 1.5))
    renderer = tessellating(alone(floor(), Material(**GREY)), overhead, sun=sun)
    assert len(stream_of(renderer, low)) == 0
    assert len(stream_of(renderer, low, mode="shaded")) > 2
    seen = picture(renderer, low)[:, :, 1]
    assert seen[36, 48] < seen[36, 4] - 30


def test_a_shadow_follows_the_displaced_surface():
    scene, sun = hilly_floor(height=0.7, **GREY), Sun(toward=(1, 0.4, 0.2))
    drawn, plain = (picture(tessellating(each, sun=sun, error_pixels=0.1), ABOVE) for each in (scene, baked(scene)))
    bare = picture(tessellating(scene, sun=replace(sun, casts_shadows=False), error_pixels=0.1), ABOVE)
    is_shadowed = (bare - plain)[:, :, 1] > 15
    assert is_shadowed.sum() > 200
    assert np.abs(drawn - plain)[is_shadowed].mean() < 0.1 * (bare - plain)[is_shadowed].mean()


def test_a_decal_paints_only_the_hills_that_reach_into_it():
    red = Image("red", pixels=np.full((2, 2, 4), (255, 0, 0, 255), np.uint8))
    slab = np.array([[4.0, 0, 0, 0], [0, 0, 0.2, 0.3], [0, -4, 0, 0], [0, 0, 0, 1]])
    seen = picture(tessellating(hilly_floor(unlit=True), decals=(Decal(red, slab),), error_pixels=0.1), ABOVE)
    points = on_floor(ABOVE, 0.2)
    heights, is_on = 0.3 * hill_heights(points, 1, 1), np.abs(points).max(axis=2) < 0.95
    assert (seen[is_on & (heights > 0.21), 1] < 10).all()
    assert (seen[is_on & (heights < 0.19), 1] > 245).all()


@pytest.mark.parametrize(("error_pixels", "triangle_budget"), [(2, 150_000), (7, 150_000), (0.01, 12_000)])
def test_a_slow_dolly_shows_no_switch(error_pixels, triangle_budget):
    """Of a level, or of the rate. The floor fills the picture, or its outline's aliasing would hide a pop."""
    renderer = tessellating(hilly_floor(height=0.5), error_pixels=error_pixels, triangle_budget=triangle_budget)
    pictures, choices = [], []
    for distance in np.geomspace(8, 4, 70):
        pictures.append(picture(renderer, view((0.02, distance, 0.01), (0.02, 0, 0), 10), "normals"))
        choices.append((renderer.statistics().triangles, renderer.models.rate()))
    assert np.ptp(choices, axis=0)[int(triangle_budget < 100_000)] > 0
    changes = np.abs(np.diff(pictures, axis=0)).max(axis=(1, 2, 3))
    # Each of two pictures is rounded to bytes.
    assert (changes <= median_filter(changes, 7) + 2).all()


def test_a_pin_holds_at_any_distance_and_gives_way_only_to_the_budget():
    ball = scene_of(*noisy_ball())
    renderer = tessellating(Placement(ball, tessellation=6))
    near, far = (np.unique(stream_of(renderer, view((0, 0, z)))["position"].reshape(-1, 3), axis=0) for z in (2, 900))
    assert np.array_equal(near, far)
    triangles = stream_of(tessellating(Placement(ball, tessellation=10**6), triangle_budget=30_000), view((0, 0, 2)))
    assert 10_000 < len(triangles) <= 30_000
    assert len(open_edges(triangles)) == 0


def test_streams_keep_their_materials_sides_and_places():
    scenes = [
        hilly_floor(0.4, base_color=color, unlit=True, double_sided=False, alpha_mode=mode)
        for color, mode in (((1, 0, 0, 1), "opaque"), ((0, 0, 1, 0.5), "blend"))
    ]
    mirrored = at(x=0.6, z=0.5) @ np.diag([-1.0, 1, 1, 1])
    shown = Placement(scenes[0], at(x=-0.6, z=0.5)), Placement(scenes[0], mirrored), Placement(scenes[1], at(z=-0.5))
    renderer = tessellating(*shown, alone(floor(2, y=-0.1), Material(base_color=(0, 1, 0, 1), unlit=True)))
    seen = picture(renderer, ABOVE)
    assert np.abs(seen[53, [27, 69]] - [255, 0, 0]).max() <= 2
    assert seen[19, 48, 0] == 0
    assert seen[19, 48, 1:].min() > 150
    assert renderer.statistics().draw_calls == 4
    assert renderer.statistics().triangles == 2 + len(stream_of(renderer, ABOVE, mode="shaded"))


def test_only_the_level_that_is_shown_is_tessellated():
    scene = hilly_floor()
    coarser = polygons([[0, 0, 0], [0, 0, 1], [1, 0, 0]], [[0, 1, 2]])
    scene = replace(scene, nodes=(replace(scene.nodes[0], lods=(1,)),), meshes=(*scene.meshes, coarser))
    for level, count in ((0, 18), (1, 9)):
        renderer = tessellating(Placement(scene, level=level, tessellation=3))
        renderer.draw(ASLANT)
        assert renderer.statistics().triangles == count


def test_an_adapter_with_no_optional_feature_draws_the_same():
    plain = copy.copy(shared_gpu())
    plain.features = set()
    shown = hilly_floor(), Placement(hilly_floor(0.3, double_sided=False), at(y=0.6))
    one, other = (picture(tessellating(*shown, gpu=gpu), ASLANT) for gpu in (plain, shared_gpu()))
    assert np.abs(one - other).max() <= 1


def test_a_triangle_with_two_corners_in_one_place_opens_nothing():
    mesh, materials = noisy_ball()
    faces = mesh.faces.copy()
    faces[faces == faces[0, 0]] = faces[0, 1]
    scene = scene_of(replace(mesh, faces=faces, patches=None), materials)
    assert len(open_edges(stream_of(tessellating(scene, error_pixels=0.1), view((0, 0, 2))))) == 0


def test_too_many_layers_are_refused():
    layers = tuple(layer([[[0]]]) for _ in range(257))
    with pytest.raises(PolykilnError, match="256 layers"):
        tessellating(alone(floor(), Material(displacements=layers)))


def test_a_world_that_tessellates_nothing_allocates_nothing_for_it():
    gc.collect()
    renderer = renderer_of(Placement(hilly_floor(), displacement="off"))
    assert not {"tessellated", "patch tables", "displacement"} & set(renderer.gpu.memory())


def test_memory_is_counted_by_purpose():
    gc.collect()
    renderer = tessellating(hilly_floor(), triangle_budget=10_000)
    memory = renderer.gpu.memory()
    assert memory["meshes"] < 4_000
    assert 2 * 64**2 <= memory["displacement"] <= 2 * 64**2 + 256 * 80
    assert memory["patch tables"] < 30_000
    assert 72 * 10_000 < memory["tessellated"] < 92 * 10_000


def test_a_renderer_frees_its_memory_without_the_cycle_collector(monkeypatch):
    monkeypatch.setattr("polykiln.runtime.outfit.Environment", Environment)  # not the one that tests share
    gc.collect()
    gc.disable()
    try:
        before = shared_gpu().memory()
        picture(tessellating(hilly_floor()), ASLANT)
        assert shared_gpu().memory() == before
    finally:
        gc.enable()


def test_a_magnified_map_is_not_diced_down_to_pixels():
    noise = np.random.default_rng(0).integers(0, 65_536, (8, 8, 1))
    renderer = tessellating(alone(floor(), Material(displacements=(layer(noise, scale=0.5),))), size=(96, 96))
    # The diagonals are 127 pixels and 11 texels long, so 16 segments are within a texel and just under 8 pixels.
    assert len(stream_of(renderer, view((0, 120, 1e-3), field_of_view_deg=1.5))) <= 2 * 16**2
