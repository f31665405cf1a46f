from dataclasses import replace

import numpy as np
import pytest
import shapes

from polykiln.core.material import Material
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import using_threads
from polykiln.measure.camera import Camera, frame
from polykiln.measure.render import render

FRONT = Camera(np.zeros(3), half_height=0.5, distance=2)


def moved(mesh, offset):
    return replace(mesh, positions=mesh.positions + np.float32(offset))


def test_x_is_right_y_is_up_and_an_unlit_colour_is_exact():
    orange = Material(base_color=(1, 0.21586, 0, 1), unlit=True)
    picture = render(moved(shapes.sheet(1), [0.25, 0.25, 0]), [orange], FRONT, size=(16, 8), background=(10, 20, 30))
    expected = np.tile([10, 20, 30], (8, 16, 1))
    expected[:4, 8:12] = 255, 128, 0
    assert np.array_equal(picture, expected)


def test_alpha_is_coverage():
    alpha = render(shapes.sphere(4), (), FRONT, size=(48, 48))[..., 3]
    assert alpha.mean() / 255 == pytest.approx(np.pi / 16, rel=0.01)
    assert len(np.unique(alpha)) > 4


@pytest.mark.parametrize("field_of_view_deg", [None, 25, 70])
def test_a_framed_model_is_whole_and_fills_the_picture(field_of_view_deg):
    box = shapes.box(size=(0.1, 0.5, 0.2), center=(7, 8, 9))
    camera = frame(box.positions, field_of_view_deg=field_of_view_deg)
    rows = render(box, (), camera, size=(64, 64))[..., 3].any(axis=1)
    assert not rows[[0, -1]].any()
    assert rows.sum() > 45


def test_a_cut_out_shows_what_is_behind_it():
    pair = shapes.joined(moved(shapes.sheet(1), [0, 0, 0.1]), shapes.sheet(1))
    pair = replace(pair, material_ids=np.int32([0, 0, 1, 1]))
    materials = [Material(base_color=(1, 0, 0, 0), alpha_mode="mask"), Material(base_color=(0, 1, 0, 1), unlit=True)]
    assert render(pair, materials, FRONT, size=(8, 8))[4, 4].tolist() == [0, 255, 0, 255]


def test_the_light_is_at_the_upper_left_and_casts_shadows():
    scene = shapes.joined(shapes.sheet(1), shapes.sphere(2, 0.05, center=(-0.1, 0.1, 0.1)))
    lit, shadowed = (render(scene, (), FRONT, size=(64, 64), shadows=on)[..., 1].astype(int) for on in (False, True))
    assert lit[24, 24] > lit[27, 27]
    assert shadowed[33, 33] < lit[33, 33] - 40
    assert abs(shadowed[45, 18] - lit[45, 18]) < 5


def test_a_cut_out_casts_no_shadow_where_it_is_clear():
    scene = shapes.joined(shapes.sheet(1), moved(shapes.sheet(1), [-0.1, 0.1, 0.1]))
    scene = replace(scene, material_ids=np.int32([0, 0, 1, 1]))
    materials = [Material(), Material(base_color=(1, 1, 1, 0), alpha_mode="mask")]
    lit, shadowed = (render(scene, materials, FRONT, size=(32, 32), shadows=on) for on in (False, True))
    assert np.array_equal(lit, shadowed)


def test_wires_lie_on_the_edges_alone():
    plain, wired = (render(shapes.sheet(1), (), FRONT, size=(32, 32), wireframe=on)[..., 1] for on in (False, True))
    rows, columns = np.nonzero((plain != wired)[9:23, 9:23])
    assert set(rows) == set(range(14))
    assert np.abs(rows + columns - 13).max() <= 1


def test_the_ground_shadow_lies_under_the_model():
    plain, grounded = (render(shapes.sphere(2), size=(48, 48), ground=on)[..., 3] for on in (False, True))
    assert (grounded[36:] > plain[36:]).sum() > 20
    assert np.array_equal(grounded[:20], plain[:20])


def test_the_picture_ignores_the_thread_count():
    torus = shapes.torus()
    painted, pictures = replace(torus, colors=Attribute(torus.positions + 0.5)), []
    for threads in (1, 3):
        with using_threads(threads):
            pictures.append(render(painted, size=(96, 96)))
    assert np.array_equal(*pictures)
