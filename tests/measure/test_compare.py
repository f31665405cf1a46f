from dataclasses import replace

import numpy as np
import pytest
import shapes

from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.measure import compare
from polykiln.measure.compare import compare_models


@pytest.fixture(autouse=True)
def few_rays(monkeypatch):
    monkeypatch.setattr(compare, "_RAYS_PER_VIEW", 4_000)


def test_a_model_equals_itself():
    found = compare_models(shapes.torus(), (), shapes.torus(), ())
    assert (found.normal_angle_deg, found.silhouette_share, found.color_error, found.back_face_share) == (0, 0, 0, 0)


def test_a_smaller_ball():
    found = compare_models(shapes.sphere(4, 0.25), (), shapes.sphere(4, 0.2), ())
    assert found.silhouette_share == pytest.approx(1 - 0.8**2, rel=0.01)
    assert found.distance.mean == pytest.approx(0.05, rel=0.01)
    assert found.diagonal == pytest.approx(0.5 * 3**0.5)


def test_colour_is_in_srgb_steps():
    ball, dimmed = shapes.sphere(1), Material(base_color=(1, 1, 0.21586, 1))  # 128 in sRGB
    assert compare_models(ball, (), ball, [dimmed]).color_error == pytest.approx(127 / 3, abs=0.01)


def test_normal_maps_count():
    sheet = shapes.sheet(1)
    leaning = np.uint16([[np.rint((np.array([0.5, 0, 0.75**0.5]) + 1) / 2 * 65535)]])
    mapped = replace(sheet, uv_sets=(Attribute(sheet.positions[:, :2].copy()),))
    material = Material(normal_texture=Texture(Image("normal", pixels=leaning)))
    assert compare_models(sheet, (), mapped, [material]).normal_angle_deg == pytest.approx(30, abs=0.01)


@pytest.mark.parametrize(("double_sided", "share"), [(False, 0.5), (True, 0), (None, 0)])
def test_only_single_sided_backs_are_holes(double_sided, share):
    found = compare_models(shapes.sheet(1), (), shapes.sheet(1), [Material(double_sided=double_sided)])
    assert found.back_face_share == pytest.approx(share, abs=0.03)


def test_models_that_never_overlap():
    found = compare_models(shapes.sphere(1, 0.01), (), shapes.sphere(1, 0.01, center=(1, 0, 0)), ())
    assert (found.normal_angle_deg, found.color_error, found.silhouette_share) == (None, None, 1)


def test_a_detached_piece_is_in_view_however_few_vertices_it_has():
    ball = shapes.sphere(6, 0.1)
    ends = [shapes.sphere(0, 0.002, center=0.5 * axis) for axis in np.vstack([np.eye(3), -np.eye(3)])]
    flag = shapes.mesh_of([[0.49, 0.49, 0.49], [0.49, 0.2, 0.49], [0.2, 0.49, 0.49]], [[0, 1, 2]])
    found = compare_models(shapes.joined(ball, *ends), (), shapes.joined(ball, *ends, flag), ())
    shown = 0.29**2 / 2 / 2  # a sheet shows half of its area, on average
    assert found.silhouette_share == pytest.approx(shown / (shown + np.pi * 0.1**2), rel=0.1)


def test_an_outline_hull_hides_nothing_and_is_no_hole():
    hull = shapes.sphere(2, 0.25)
    model = shapes.joined(replace(hull, faces=hull.faces[:, ::-1].copy()), shapes.sphere(2, 0.2), as_parts=True)
    model, outline = replace(model, material_ids=model.part_ids), Material(double_sided=False)
    found = compare_models(model, [outline, Material()], model, [outline, Material(base_color=(0, 0, 0, 1))])
    assert found.color_error == pytest.approx(255 * 0.8**2, rel=0.03)
    assert (found.back_face_share, found.silhouette_share) == (0, 0)
