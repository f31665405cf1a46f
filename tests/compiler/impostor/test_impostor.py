import functools
import itertools
from dataclasses import replace

import numpy as np
import pytest
from shapes import box, joined, sheet, sphere, torus

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.clean import clean
from polykiln.compiler.impostor import GRID, bake_impostor
from polykiln.compiler.impostor.drawing import draw_octahedral
from polykiln.compiler.impostor.octahedron import direction_of, frames_around
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.rays import RayScene
from polykiln.geometry.tangents import mikk_tangents
from polykiln.measure.camera import Camera
from polykiln.measure.sight import Subject


def baked(mesh, materials, side=32, maps=()):
    mesh = clean(mesh, materials).mesh
    arrays = mesh.positions, mesh.faces
    source = BakeSource(mesh, materials, RayScene(*arrays), build_bvh(*arrays))
    return bake_impostor(source, frame_texels=side, maps=maps)


def frame_of(image, row, column):
    side = len(image) // GRID
    return image[row * side :, column * side :][:side, :side].astype(int)


@functools.cache
def ornament():
    """It has no symmetry, and its colour tells where each point is."""
    mesh = joined(
        torus(), sphere(radius=0.12, center=(0.2, 0.15, 0.2)), box(size=(0.1, 0.1, 0.4), center=(-0.25, 0, 0))
    )
    mesh = replace(mesh, colors=Attribute(mesh.positions + np.float32(0.5)))
    return Subject(mesh, [Material()]), baked(mesh, [Material()], side=64)


def rays_from(ball, azimuth, elevation):
    camera = Camera(ball.center, ball.radius, 2 * ball.radius, azimuth, elevation)
    return camera, camera.rays(*((np.indices((96, 96)).reshape(2, -1) + 0.5) / 48 - 1))


def assert_alike(source, rays, colors, normals, *, silhouette, degrees):
    both, in_source, in_ours = np.intersect1d(source.rays, rays, return_indices=True)
    assert 1 - len(both) / len(np.union1d(source.rays, rays)) < silhouette
    assert np.abs(source.colors[in_source] - colors[in_ours]).mean() < 0.015
    assert np.degrees(np.arccos(np.vecdot(source.normals[in_source], normals[in_ours]).clip(-1, 1))).mean() < degrees


def test_frames_look_along_the_axes():
    expected = {(4, 4): (0, 1, 0), (4, 8): (1, 0, 0), (8, 4): (0, 0, 1), (0, 4): (0, 0, -1), (8, 0): (0, -1, 0)}
    assert {frame: tuple(direction_of(frame)) for frame in expected} == expected


def test_a_frames_own_direction_picks_it_alone():
    for frame in itertools.product(range(GRID), repeat=2):
        blend = sum(weight * direction_of(other) for other, weight in frames_around(direction_of(frame)))
        assert blend == pytest.approx(direction_of(frame))


def test_a_sphere_has_its_depth_and_normals():
    impostor = baked(sphere(4), [Material(base_color=(1, 0, 0, 1))], maps=["occlusion"])
    color, normal = (frame_of(impostor.maps[name], 2, 5) for name in ("color", "normal"))
    assert (color[:, :, :3] == [255, 0, 0]).all()  # empty texels too
    assert color[:, :, 3].sum() / 255 == pytest.approx(np.pi * 14**2, rel=0.01)
    # The sphere's radius is 14 of the ball's 16 texels. This texel is 6.5 to the right and 3.5 up.
    toward = (14**2 - 6.5**2 - 3.5**2) ** 0.5
    assert normal[12, 22] / 127.5 - 1 == pytest.approx([6.5 / 14, 3.5 / 14, toward / 14, toward / 16], abs=0.015)
    assert impostor.maps["occlusion"].min() > 240


@pytest.mark.parametrize("angles", [(13, 21), (110, -37), (200, 80), (268, -5), (47, -83)])
def test_a_view_between_frames_looks_like_the_source(angles):
    subject, impostor = ornament()
    camera, rays = rays_from(impostor.ball, *angles)
    maps = impostor.maps["color"], impostor.maps["normal"]
    coverage, colors, normals = draw_octahedral(impostor.ball, *maps, camera.world_from_view[:, 2], *rays)
    drawn = np.flatnonzero(coverage >= 0.5)
    assert_alike(subject.look(*rays), drawn, colors[drawn], normals[drawn], silhouette=0.08, degrees=10)


@pytest.mark.parametrize("azimuth", [0, 90, 180, 270])
def test_cards_look_like_the_source_with_a_stock_material(azimuth):
    subject, impostor = ornament()
    color, normal = (Texture(Image(name, pixels=impostor.maps[name])) for name in ("color", "normal"))
    facing = impostor.cards.normals.values[impostor.cards.faces[:, 0]]
    camera, rays = rays_from(impostor.ball, azimuth, 0)
    card = impostor.cards.take_faces(facing @ camera.world_from_view[:, 2] > 0.99)
    seen = Subject(card, [Material(base_color_texture=color, normal_texture=normal, alpha_mode="mask")]).look(*rays)
    assert not seen.from_behind.any()
    assert_alike(subject.look(*rays), seen.rays, seen.colors, seen.normals, silhouette=0.05, degrees=7)


def test_the_cards_tangents_are_those_that_an_engine_would_derive():
    cards = ornament()[1].cards
    derived = mikk_tangents(cards)
    assert derived.values[derived.rows(cards.faces)] == pytest.approx(cards.tangents.values[cards.faces], abs=1e-4)


def test_a_boxs_cards_are_its_sides():
    impostor = baked(box(), [Material()], side=64)
    assert len(impostor.cards.faces) == 12
    assert np.abs(impostor.cards.positions) == pytest.approx(0.25, abs=0.015)
    assert impostor.as_cards.silhouette_share < 0.03


def test_the_octahedral_error_is_the_lower():
    impostor = ornament()[1]
    assert 0 < impostor.as_octahedral.silhouette_share < 0.5 * impostor.as_cards.silhouette_share
    assert 0 < impostor.as_octahedral.outline_distance.percentile_99 < impostor.as_cards.outline_distance.percentile_99


def test_an_inside_out_hull_hides_nothing():
    inner, hull = sphere(2, 0.2), sphere(2, 0.25)
    mesh = joined(inner, replace(hull, faces=hull.faces[:, ::-1]))
    mesh = replace(mesh, material_ids=np.repeat(np.int32([0, 1]), len(inner.faces)))
    materials = [Material(base_color=(value, 0, 0, 1), double_sided=False) for value in (1, 0)]
    color = frame_of(baked(mesh, materials).maps["color"], 3, 3)
    assert color[16, 16].tolist() == [255, 0, 0, 255] and color[16, 28].tolist() == [0, 0, 0, 255]


def test_a_cut_out_stays_cut_out():
    card = sheet(1)
    texture = Texture(Image("half", pixels=np.uint8([[[9, 9, 9, 0], [9, 9, 9, 255]]])), nearest=True)
    card = replace(card, uv_sets=(Attribute(card.positions[:, :2] * 2 + np.float32(0.5)),))
    impostor = baked(card, [Material(base_color_texture=texture, alpha_mode="mask")])
    assert frame_of(impostor.maps["color"], 8, 4)[16, [11, 21], 3].tolist() == [0, 255]
