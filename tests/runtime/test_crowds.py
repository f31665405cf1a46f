"""Crowds in the renderer's pictures, against the same characters posed on the CPU and placed one by one."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from built_scenes import at, polygons
from drawn import CLEAR_DECALS, alone, calls_in, floor, picture, renderer_of, view
from rigged_scenes import PLAIN, arm, tube, turning
from trimesh.transformations import rotation_matrix

from polykiln.core.material import Image, Texture
from polykiln.core.mesh import Attribute
from polykiln.core.rig import Channel, Clip
from polykiln.core.scene import Node
from polykiln.runtime.instancing.arrangements import Listed, Route, Walking
from polykiln.runtime.instancing.chance import random_share, random_word
from polykiln.runtime.instancing.placing import Placer
from polykiln.runtime.instancing.plans import LOOK_DRAWS
from polykiln.runtime.world import Crowd, Placement, Sun

pytestmark = pytest.mark.long
SIZE = 126, 96
FLAT = replace(PLAIN, unlit=True)
# With it, every crowd here takes the shaders of one that has cut-outs.
UNWORN = replace(PLAIN, alpha_mode="mask")
# How a character comes to be drawn in each way, and what then counts it.
WAYS = {
    "meshes": {"tessellated": 0, "level": 0},
    "tessellated": {"tessellated": 4, "tessellation": 2, "tessellation_distance": 100},
    "impostors": {"tessellated": 0},
}


def character(material=PLAIN):
    """A skinned arm with a rigid ball on its elbow's node. Each of its clips lasts a second."""
    positions, faces = tube(8, 10, radius=0.3)
    clips = Clip("flex", (turning(1, 90),)), Clip("bow", (turning(0, -40), turning(1, 60, "x")))
    scene = arm(clips=clips, shape=(positions, faces), uv_sets=(Attribute(np.float32(positions[:, :2] / 2)),))
    shape = trimesh.creation.icosphere(1, 0.35)
    ball = polygons(shape.vertices, shape.faces, uv_sets=(Attribute(np.float32(shape.vertices[:, :2])),))
    nodes = *scene.nodes, Node("ball", 1, at(0.5, 0.9, scale=(-1, 1, 1)), mesh=1)
    return replace(scene, nodes=nodes, meshes=(*scene.meshes, ball), materials=(material, UNWORN))


def drawing(*crowds, plain=(), size=SIZE, shadows=False):
    sun = Sun(casts_shadows=shadows)
    return renderer_of(*plain, size=size, crowds=crowds, sun=sun, background=(0, 0, 0), decals=CLEAR_DECALS)


def drawn_by(crowd, draw, options):
    return random_word(Placer(crowd.arrangement, np.zeros(3)).placed().seeds, LOOK_DRAWS[draw]) % len(options)


def one_by_one(crowd, seconds, **settings):
    placed = Placer(crowd.arrangement, np.zeros(3)).placed(seconds)
    offsets = random_share(placed.seeds, LOOK_DRAWS["DRAW_PHASE"]) + (placed.paces - 1) * seconds
    return [
        Placement(crowd.scene, matrix, crowd.clips[clip], offset, **settings)
        for matrix, clip, offset in zip(
            placed.world_from_models, drawn_by(crowd, "DRAW_CLIP", crowd.clips), offsets, strict=True
        )
    ]


def overlap(one, other):
    return np.minimum(one, other).sum() / np.maximum(one, other).sum()


FOUR = Listed(
    np.array([at(-3), at(-0.5) @ rotation_matrix(2, (0, 1, 0)), at(1.5, scale=(0.8, 0.8, 0.8)), at(4)]), seed=1
)
NEAR, FAR = view((2, 3, 14), (0, 1, 0)), view((3, 4, 22), (0, 1, 0))


@pytest.mark.parametrize("way", WAYS)
def test_a_character_has_its_own_clips_pose_however_it_is_drawn(way):
    crowd = Crowd(replace(character(), origin=np.array([0.2, -0.2, 0.5])), FOUR, (0, 1), **WAYS[way])
    assert set(drawn_by(crowd, "DRAW_CLIP", crowd.clips)) == {0, 1}
    smoothing = {"smoothing": "pn", "tessellation": 2} if way == "tessellated" else {}
    renderer, plain = drawing(crowd), drawing(plain=one_by_one(crowd, 0, **smoothing))
    seen_from, least, most_error = (FAR, 0.7, 20) if way == "impostors" else (NEAR, 0.99, 1)
    for seconds in (0.0, 0.4, 36_000.7):
        mask, expected = (picture(each, seen_from, "mask", seconds) for each in (renderer, plain))
        normals, true_normals = (picture(each, seen_from, "normals", seconds) for each in (renderer, plain))
        assert renderer.statistics().census[way] == 4
        assert overlap(mask, expected) > least > overlap(mask, picture(plain, seen_from, "mask", seconds + 0.5))
        assert np.abs(normals - true_normals)[mask + expected == 510].mean() < most_error


def test_walkers_keep_their_place_and_their_pace():
    route = Route(np.array([[3.0, 0, 0], [0, 0, 2], [-3, 0, 0], [0, 0, -2]]), 1.5)
    crowd = Crowd(character(), Walking(count=6, routes=(route,), speeds=(0.5, 2)), (0, 1), **WAYS["meshes"])
    expected = picture(drawing(plain=one_by_one(crowd, 7.3)), NEAR, "mask", 7.3)
    assert overlap(picture(drawing(crowd), NEAR, "mask", 7.3), expected) > 0.99


def test_characters_cast_shadows_however_they_are_drawn():
    ground, above = Placement(alone(floor(8))), view((3, 16, 14), (0, 1, 0))
    plain = [ground, *one_by_one(Crowd(character(), FOUR, (0, 1)), 0)]

    def shadow(*crowds, plain):
        lit, shaded = (picture(drawing(*crowds, plain=plain, shadows=each), above) for each in (False, True))
        return np.maximum(lit - shaded, 0)

    expected = shadow(plain=plain)
    assert (expected > 20).mean() > 0.01
    for settings in WAYS.values():
        shade = shadow(Crowd(character(), FOUR, (0, 1), **settings), plain=[ground])
        assert overlap(shade, expected) > 0.85


def rank(count):
    """Ever farther from the camera, in no order, and spread so that each is seen."""
    order = np.random.default_rng(count).permutation(count)
    return Listed(np.array([at(3.0 * (each % 8 - 3.5), 3.0 * (each // 8 - 3), -3.0 * each) for each in order]))


def test_the_tessellated_never_have_more_triangles_than_a_few_at_the_full_rate():
    few, full_rate, scene, front = 2, 6, character(), view((0, 0, 100))
    own = sum(mesh.triangle_count for mesh in scene.meshes)
    settings = {"tessellated": few, "tessellation": full_rate, "tessellation_distance": 400}
    made = {}
    for count in (1, 2, 3, 5, 12, 13, 40):
        renderer = drawing(Crowd(scene, rank(count), (0,), **settings))
        renderer.draw(front, mode="mask")
        census, near = renderer.statistics().census, min(count, few * full_rate)
        made[count] = renderer.tessellator.triangle_count()
        assert (census["drawn"], census["tessellated"]) == (count, near)
        assert census["rate"] == np.clip(few * full_rate // count, 1, full_rate)
        assert made[count] == near * own * census["rate"] ** 2
    assert max(made.values()) == made[few] == few * own * full_rate**2


@pytest.mark.parametrize(("within_reach", "count"), [(12, 6), (4, 4)])
def test_the_nearest_are_the_tessellated_ones(within_reach, count):
    front, arrangement = view((0, 0, 60)), rank(16)
    places = arrangement.world_from_models[:, :3, 3] + [0, 1, 0] - front.position
    distances = np.linalg.norm(places, axis=1)
    reach = np.sort(distances)[within_reach - 1 :][:2].mean()
    crowd = Crowd(character(), arrangement, tessellated=3, tessellation=2, tessellation_distance=reach)
    renderer = drawing(crowd, size=(192, 192))
    red, _, blue = picture(renderer, front, "tessellation").transpose(2, 0, 1)
    columns, rows = (96 + 96 / np.tan(np.radians(15)) * places[:, :2] / places[:, 2:] * [-1, 1]).astype(int).T
    # That mode paints a low rate blue, and all else grey.
    assert set(np.flatnonzero((blue - red)[rows, columns] > 20)) == set(np.argsort(distances)[:count])
    assert renderer.statistics().census["tessellated"] == count


def test_draw_calls_do_not_depend_on_the_crowds_size():
    few, many = (drawing(Crowd(character(), rank(count), (0,), tessellated=2, tessellation=6)) for count in (2, 40))
    assert calls_in(few, NEAR) == calls_in(many, NEAR)


def swatch(color):
    return Image("swatch", pixels=np.full((4, 4, 4), 255, np.uint8) * np.uint8([*color, 1]))


@pytest.mark.parametrize("way", WAYS)
def test_each_wears_the_tint_and_the_skin_that_it_draws(way):
    """Each tint takes out one primary, and so does each skin."""
    pairs = tuple(map(tuple, 1 - np.eye(3)))
    own = replace(FLAT, base_color_texture=Texture(swatch((0, 0, 0))))
    crowd = Crowd(character(own), FOUR, (0, 1), pairs, tuple(map(swatch, pairs)), **WAYS[way])
    colors = np.array(pairs)[drawn_by(crowd, "DRAW_TINT", pairs)] * np.array(pairs)[drawn_by(crowd, "DRAW_SKIN", pairs)]
    assert len(np.unique(colors, axis=0)) > 2
    plain = [
        replace(each, scene=character(replace(FLAT, base_color=(*color, 1))))
        for each, color in zip(one_by_one(crowd, 0), colors, strict=True)
    ]
    renderer = drawing(crowd)
    assert overlap(picture(renderer, FAR), picture(drawing(plain=plain), FAR)) > 0.7
    assert renderer.statistics().census[way] == 4


def test_an_impostor_keeps_its_cut_outs():
    """The clear half of its texture leaves one side of the arm and of the ball."""
    halved = Texture(Image("halved", pixels=np.uint8([[[255, 255, 255, 0]] * 32 + [[255] * 4] * 32])))
    scene = character(replace(PLAIN, base_color_texture=halved, alpha_mode="mask", double_sided=True))
    crowd = Crowd(scene, FOUR, (0, 1), **WAYS["impostors"])
    renderer, expected = drawing(crowd), picture(drawing(plain=one_by_one(crowd, 0)), FAR, "mask")
    mask = picture(renderer, FAR, "mask")
    assert mask.sum() == pytest.approx(expected.sum(), rel=0.15)
    assert overlap(mask, expected) > 0.65
    assert renderer.statistics().census["impostors"] == 4


def test_decals_ride_on_a_character_however_it_is_drawn():
    """It rises a metre in its clip, and the camera rises with it."""
    rise = Channel(0, "translation", np.float32([0, 1]), np.float32([[0, 0, 0], [0, 1, 0]]))
    scene, lone = character(FLAT), Listed(np.eye(4)[None])
    scene = replace(scene, rig=replace(scene.rig, clips=(Clip("rise", (rise,)),)))
    crowd = Crowd(scene, lone, (0,), decals=(swatch((1, 0, 0)),), decal_count=5, decal_size=0.6)
    phase = one_by_one(crowd, 0)[0].clip_offset_seconds

    def marks(renderer, height):
        seen_from = view((0, 1 + height, 24), (0, 1 + height, 0))
        red, green, _ = picture(renderer, seen_from, seconds=1 + height - phase).transpose(2, 0, 1)
        assert 0.1 < (red - green).sum() / red.sum() < 0.8
        return red - green

    expected = marks(drawing(replace(crowd, **WAYS["meshes"])), 0.225)
    for way, settings in WAYS.items():
        renderer = drawing(replace(crowd, **settings))
        assert overlap(marks(renderer, 0.825), expected) > (0.99 if way == "meshes" else 0.7)
        assert renderer.statistics().census[way] == 1


def test_a_characters_levels_give_way_by_coverage_unless_pinned():
    scene = character()
    lighter = arm(shape=tube(2, 4, radius=0.3)).meshes[0]
    nodes = tuple(replace(node, lods=(2,)) if node.mesh == 0 else node for node in scene.nodes)
    scene = replace(scene, nodes=nodes, meshes=(*scene.meshes, lighter), screen_coverages=(0.6, 0.0))

    def triangles(distance, pin):
        renderer = drawing(Crowd(scene, Listed(np.eye(4)[None]), tessellated=0, level=pin))
        renderer.draw(view((0, 1, distance), (0, 1, 0)))
        return renderer.statistics().triangles - scene.meshes[1].triangle_count

    full, light = scene.meshes[0].triangle_count, lighter.triangle_count
    assert [triangles(*each) for each in ((7, None), (10, None), (7, 1), (90, 0))] == [full, light, light, full]
