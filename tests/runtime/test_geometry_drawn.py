import copy
from dataclasses import replace

import numpy as np
import pytest
from built_assets import blob, build
from built_scenes import at, polygons
from drawn import SIZE, alone, degrees_between, floor, normals_in, picture, rays_of, renderer_of, view
from posed_assets import opened, posed
from rigged_scenes import arm, saved

from polykiln.core.material import Material
from polykiln.core.mesh import Morph
from polykiln.formats.reading import read_scene
from polykiln.geometry.triangulate import triangulate
from polykiln.gpu.context import shared_gpu
from polykiln.measure.sight import Subject
from polykiln.runtime.pictures import MODES
from polykiln.runtime.world import Placement

AROUND = view((2.5, 2, 4))


def cast_rays(mesh, materials, seen_from):
    """What the CPU's ray caster sees: which pixels are hit, and their normals."""
    rays = rays_of(seen_from).reshape(-1, 3).astype(np.float32)
    sight = Subject(triangulate(mesh), materials).look(np.tile(np.float32(seen_from.position), (len(rays), 1)), rays)
    is_hit, normals = np.zeros(len(rays), bool), np.zeros(rays.shape)
    is_hit[sight.rays], normals[sight.rays] = True, sight.normals
    return is_hit.reshape(SIZE[::-1]), normals.reshape(*SIZE[::-1], 3)


def assert_same_outline(mask, is_hit):
    """Four samples that agree lie round the pixel's centre."""
    assert is_hit.sum() > 100
    assert (mask[is_hit] > 0).all()
    assert (mask[~is_hit] < 255).all()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    asset = build(blob(4), folder, triangles=120, texture_size=512, lods=2, impostor=True, compress="quantize")
    return read_scene(folder / "model.glb"), asset.report


def test_a_normal_mapped_asset_looks_as_it_does_to_the_ray_caster(built):
    scene, _ = built
    renderer = renderer_of(Placement(scene, level=0))
    is_hit, normals = cast_rays(scene.meshes[scene.nodes[0].mesh], scene.materials, AROUND)
    mask = picture(renderer, AROUND, "mask")[:, :, 0]
    assert_same_outline(mask, is_hit)
    assert np.unique(mask) == pytest.approx(np.arange(5) * 255 / 4, abs=0.5)
    assert degrees_between(normals_in(picture(renderer, AROUND, "normals")), normals)[mask == 255].mean() < 1.5


def test_each_mode_shows_something_else(built):
    renderer = renderer_of(Placement(built[0], level=0))
    pictures = {mode: picture(renderer, AROUND, mode).tobytes() for mode in MODES}
    assert len(set(pictures.values())) == len(MODES)


def test_a_level_takes_over_at_its_coverage(built):
    scene, report = built
    renderer = renderer_of(scene)
    distance = renderer.cast.actors[0].diagonal / scene.screen_coverages[0] / (2 * np.tan(np.radians(15)))
    for share, level in ((0.9, 0), (1.1, 1)):
        renderer.draw(view((0, 0, distance * share)))
        assert renderer.statistics().triangles == report["levels"][level]["triangles"]


@pytest.mark.parametrize("position", [(0, 0, 9), (5, 4, -6), (-3, -8, 2)])
def test_an_impostor_stands_for_its_source_from_any_side(built, position):
    seen_from, renderer = view(position), renderer_of(Placement(built[0], level=2))
    is_hit, normals = cast_rays(polygons(*blob(4)), [Material()], seen_from)
    is_drawn = picture(renderer, seen_from, "mask")[:, :, 0] > 127
    assert (is_drawn != is_hit).sum() < 0.09 * is_hit.sum()
    assert degrees_between(normals_in(picture(renderer, seen_from, "normals")), normals)[is_drawn & is_hit].mean() < 8


@pytest.mark.parametrize("seconds", [0.0, 0.6])
def test_a_skin_is_posed_as_an_independent_player_poses_it(tmp_path, seconds):
    path, seen_from = saved(tmp_path, arm()), view((0, 1, 5), (0, 1, 0))
    mask = picture(renderer_of(Placement(read_scene(path), clip=0)), seen_from, "mask", seconds)[:, :, 0]
    assert_same_outline(mask, cast_rays(polygons(*posed(opened(path), "flex", seconds)), [Material()], seen_from)[0])


def test_a_morph_target_moves_by_its_weight():
    positions, faces = blob(2)
    stretch = np.float32(positions * [1, 0, 0])
    morphing = polygons(positions, faces, morphs=(Morph("wide", stretch, default_weight=0.4),))
    mask = picture(renderer_of(alone(morphing)), AROUND, "mask")[:, :, 0]
    assert_same_outline(mask, cast_rays(polygons(positions + 0.4 * stretch, faces), [Material()], AROUND)[0])


def test_nothing_changes_a_thousand_kilometres_from_the_origin():
    scene, far = alone(polygons(*blob(2))), np.array([1e6, 0, -1e6])
    moved = picture(renderer_of(replace(scene, origin=far)), view(AROUND.position + far, far))
    assert np.abs(moved - picture(renderer_of(scene), AROUND)).mean() < 0.1


def test_instances_share_a_draw_and_a_mirrored_one_keeps_its_outside():
    ball = alone(polygons(*blob(2)), Material(double_sided=False))
    placed = [Placement(ball, at(x=-3)), Placement(ball, at(x=3)), Placement(ball, at(scale=(-1, 1, 1)))]
    renderer = renderer_of(*placed)
    assert normals_in(picture(renderer, view((0, 0, 14)), "normals"))[36, [19, 48, 77], 2].min() > 0.8
    assert (renderer.statistics().triangles, renderer.statistics().draw_calls) == (960, 2)


@pytest.mark.parametrize(("double_sided", "seen"), [(False, 0), (True, 255)])
def test_a_back_is_drawn_only_if_it_is_double_sided(double_sided, seen):
    renderer = renderer_of(alone(floor(), Material(double_sided=double_sided)))
    assert picture(renderer, view((0, -3, 1)), "mask")[36, 48, 0] == seen


def test_an_adapter_with_no_optional_feature_draws_the_same(built):
    plain = copy.copy(shared_gpu())
    plain.features = set()
    shown = Placement(built[0], level=0), Placement(alone(floor(y=-1), Material(alpha_mode="blend")))
    renderer = renderer_of(*shown, gpu=plain)
    assert np.array_equal(picture(renderer, AROUND), picture(renderer_of(*shown), AROUND))
    assert renderer.statistics().gpu_ms is None
