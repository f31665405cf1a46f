import io
import re
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import shapes
from pages import decoded

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import using_threads
from polykiln.geometry.bvh import build_bvh
from polykiln.inspection.doctor.findings import Finding, Place
from polykiln.inspection.page import figures, heat
from polykiln.inspection.page.gallery import draw_gallery
from polykiln.inspection.page.model import Model
from polykiln.inspection.page.pictures import BACKGROUND, shaded
from polykiln.inspection.page.places import doctor_page
from polykiln.inspection.page.uv_layout import draw_uv_layout
from polykiln.measure.camera import Camera, frame
from polykiln.measure.render import render
from polykiln.measure.sight import Subject
from polykiln.measure.snapshot import pixel_rays, pixels_of, snapshot

FRONT, SIZE = Camera(np.zeros(3), half_height=0.5, distance=2), (48, 48)
MIDDLE = 24 * 48 + 24


def shot(mesh, materials=(), camera=FRONT, size=SIZE):
    return snapshot(Subject(mesh, materials), camera, size, 1.0)


def distances(first, second):
    trees = [build_bvh(mesh.positions, mesh.faces) for mesh in (first, second)]
    return heat.distances(shot(first), trees[0], shot(second), trees[1]).reshape(SIZE)


def test_a_snapshot_looks_like_a_slow_render_and_has_smooth_edges():
    torus = shapes.torus()
    camera, size = frame(torus.positions), (160, 160)
    quick = shot(torus, camera=camera, size=size)
    slow = render(torus, (), camera, size=size, samples_per_side=4)
    solid = slow[..., 3] == 255
    assert np.abs(shaded(quick).astype(int) - slow[..., :3])[solid].mean() < 4
    assert np.abs(quick.alpha.reshape(size) - slow[..., 3] / 255).max() < 0.35


def test_a_snapshot_ignores_the_thread_count():
    pictures = []
    for threads in (1, 3):
        with using_threads(threads):
            pictures.append(shaded(shot(shapes.sphere(3), size=(400, 400))))
    assert np.array_equal(*pictures)


def test_the_back_of_a_single_sided_face_is_a_hole():
    behind = replace(FRONT, azimuth_deg=180)
    covers = [shot(shapes.sheet(1), [Material(double_sided=each)], behind).alpha[MIDDLE] for each in (False, True)]
    assert covers == [0, 1]


@pytest.mark.parametrize("perspective", [False, True])
def test_a_point_on_a_pixels_ray_appears_at_that_pixel(perspective):
    camera = Camera(np.array([1.0, 2, 3]), 0.5, 2, 40, 20, perspective)
    origins, directions = pixel_rays(camera, (64, 48), np.array([10.5]), np.array([40.0]))
    assert pixels_of(camera, (64, 48), origins + 1.7 * directions)[0] == pytest.approx([10.5, 40], abs=1e-3)


def test_the_distance_is_to_the_nearest_point_and_a_lost_part_shows():
    sheet = shapes.sheet(1)
    lifted = replace(sheet, positions=sheet.positions + np.float32([0, 0, 0.03]))
    assert distances(sheet, lifted)[14:34, 14:34] == pytest.approx(0.03, rel=1e-3)
    knob = shapes.box(size=(0.3, 0.3, 0.1), center=(0, 0, 0.15))
    assert distances(shapes.joined(sheet, knob), sheet)[24, 24] == pytest.approx(0.2, rel=1e-3)


def test_the_angle_is_between_shading_normals_and_is_coloured_as_the_legend_says():
    sheet = shapes.sheet(1)
    tilted = np.float32([np.sin(np.radians(8)), 0, np.cos(np.radians(8))])
    first, second = shot(sheet), shot(replace(sheet, normals=Attribute(np.tile(tilted, (len(sheet.positions), 1)))))
    angles, alone = heat.angles_deg(first, second)
    assert angles[MIDDLE] == pytest.approx(8, abs=0.01)
    assert not alone.any()
    scale = heat.Scale(32.0)
    assert scale.marks() == [0, 2, 8, 18, 32]
    color = heat.heat_map(first, second, angles, scale)[24, 24]
    assert color / color.max() == pytest.approx(np.array(heat.RAMP[2]) / max(heat.RAMP[2]), abs=0.02)


def test_a_balls_normal_turns_by_a_pixel_over_its_radius():
    # The radius is 12 pixels, and the turns across and down add as a vector's parts do.
    turns = heat.normal_turns_deg(shot(shapes.sphere(4)))
    assert turns[MIDDLE] == pytest.approx(np.degrees(2**0.5 / 12), rel=0.1)


@pytest.mark.parametrize(("value", "top"), [(0.0011, 0.0012), (16, 16), (17, 24), (159, 160)])
def test_a_scale_ends_on_a_round_number(value, top):
    assert heat.Scale.holding(value).top == pytest.approx(top)


def test_a_uv_layout_has_v_running_down_and_makes_room_for_tiling():
    corners = np.float32([[0, 0], [1, 0], [0, 1]])
    pixels, ends = draw_uv_layout(corners, 64)
    assert ends == (0, 1)
    assert (pixels[10, 10] != BACKGROUND).any() and (pixels[54, 54] == BACKGROUND).all()
    assert draw_uv_layout(corners * 3 - 1, 64)[1] == (-1, 2)


def test_a_gallery_shows_a_shared_map_once_and_counts_what_it_leaves_out():
    sheet = shapes.sheet(1)
    sheet = replace(sheet, uv_sets=(Attribute(sheet.positions[:, :2] + 0.5),))
    packed = Texture(Image("orm", pixels=np.zeros((4, 2, 4), np.uint16)))
    level = Model(sheet, [Material(occlusion_texture=packed, metallic_roughness_texture=packed)])
    loose = [Image(f"{number}.png", pixels=np.zeros((2, 2, 1), np.uint8)) for number in range(50)]
    gallery = draw_gallery([level, level], loose)
    assert [each.title for each in gallery.previews[:3]] == ["UV layout", "Occlusion, roughness and metallic", "0.png"]
    assert gallery.left_out == 4


def test_a_colours_preview_shows_its_cut_out():
    pixels = np.full((32, 32, 4), 255, np.uint8)
    pixels[:, 16:, 3] = 0
    leaf = Material(base_color_texture=Texture(Image("leaf", pixels=pixels)), alpha_mode="mask")
    (preview,) = draw_gallery([Model(shapes.sheet(1), [leaf])], []).previews
    assert np.array(PIL.Image.open(io.BytesIO(preview.webp)))[16, [4, 28], 0] == pytest.approx([255, BACKGROUND], abs=4)


@pytest.mark.parametrize("side", [(0, 0, -1), (0, -1, 0), (1, 0, 0)])
def test_a_finding_is_ringed_from_a_side_on_which_it_is_seen(side):
    ball = shapes.sphere(3)
    faces = np.flatnonzero(ball.positions[ball.faces].mean(axis=1) @ side > 0.24).astype(np.int32)
    place = Place(part="<script>", position=tuple(2.5 * np.array(side) + 7))
    finding = Finding(code="c", fault="<script>", size=1, unit="", place=place, stage="bake", fix="", faces=faces)
    frame_from_scene = np.linalg.inv([[10, 0, 0, 7], [0, 10, 0, 7], [0, 0, 10, 7], [0, 0, 0, 1]])
    text = doctor_page("ball", {"warnings": []}, [Model(ball, [Material()])], [finding], frame_from_scene).decode()
    url, left, top = re.search(r'src="([^"]*)">\s*<i class="ring" style="left: (.*?)%; top: (.*?)%', text).groups()
    pixels = decoded(url)
    red, _, blue = pixels[round(float(top) / 100 * len(pixels)), round(float(left) / 100 * pixels.shape[1])]
    assert red > 2 * blue
    assert (text.count("<script>"), text.count("&lt;script&gt;")) == (1, 2)


def test_figures_read_well():
    shown = figures.length(0.00123), figures.length(2, 0.001), figures.size(1_234_567), figures.share(0.00019)
    assert [each.replace("\xa0", " ") for each in shown] == ["1.23 mm", "2,000 mm", "1.23 MB", "0.019%"]
