"""The oracle is Embree, on a fine mesh of the true displaced surface."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import (
    NIGHT,
    alone,
    degrees_between,
    floor,
    normals_in,
    on_floor,
    picture,
    rays_of,
    renderer_of,
    srgb,
    unit,
    view,
)

from polykiln.core.material import Displacement, Image, Material, Texture
from polykiln.core.mesh import Shell
from polykiln.geometry.rays import RayScene
from polykiln.runtime.world import Placement, Sun

SIZE, SIDE, DEPTH = (160, 120), 256, 0.12
TEXELS = (np.indices((SIDE, SIDE))[::-1] + 0.5) / SIDE


def share_at(u, v):
    return 0.5 + 0.3 * np.sin(12 * np.pi * u) * np.cos(8 * np.pi * v) + 0.2 * np.sin(2 * np.pi * (3 * u + 5 * v))


def height_at(x, z, bias):
    return bias + DEPTH * share_at((x + 1) / 2, (z + 1) / 2)


def relief(bias=-DEPTH, displacement="parallax", **fields):
    heights = Image("heights", pixels=np.uint16(np.rint(65_535 * share_at(*TEXELS))))
    material = Material(displacements=(Displacement(Texture(heights), DEPTH, bias),), **fields)
    return Placement(alone(floor(), material), displacement=displacement)


def true_surface(bias):
    z, x = np.indices((401, 401)).reshape(2, -1) / 200 - 1
    corner = np.arange(401 * 401).reshape(401, 401)[:-1, :-1].reshape(-1, 1)
    faces = np.vstack([corner + np.array([0, 401, 1]), corner + np.array([1, 401, 402])])
    return RayScene(np.float32(np.column_stack([x, height_at(x, z, bias), z])), np.int32(faces))


def hits_of(seen_from, bias=-DEPTH):
    """Each pixel's point on the true surface, and whether that is well inside the card."""
    rays = np.float32(rays_of(seen_from, SIZE).reshape(-1, 3))
    hits = true_surface(bias).first_hits(np.tile(np.float32(seen_from.position), (len(rays), 1)), rays)
    points = (seen_from.position + rays * np.where(hits.faces >= 0, hits.distances, 99)[:, None]).reshape(
        *SIZE[::-1], 3
    )
    return points, np.abs(points).max(axis=2) < 0.6


@pytest.mark.parametrize(("position", "bias"), [((0.3, 2, 1), -DEPTH), ((1.5, 0.9, 2), -DEPTH), ((-1.5, 1, 1), -0.05)])
def test_it_shows_the_point_that_a_ray_meets(position, bias):
    """The colour map says where each texel is, to 1/100 of the card."""
    places = Texture(Image("places", pixels=np.uint8(np.dstack([*np.rint(200 * TEXELS), 0 * TEXELS[0]]))))
    points, is_inside = hits_of(seen_from := view(position), bias)
    cards = (relief(bias, each, base_color_texture=places, unlit=True) for each in ("parallax", "off"))
    marched, flat = (picture(renderer_of(card, size=SIZE), seen_from)[is_inside][:, :2] / 100 - 1 for card in cards)
    # Rounding in the colour's mips shifts both alike.
    shift = (flat - on_floor(seen_from, size=SIZE)[is_inside][:, [0, 2]]).mean(axis=0)
    errors, flat_errors = (
        np.linalg.norm(each - shift - points[is_inside][:, [0, 2]], axis=1) for each in (marched, flat)
    )
    assert np.median(errors) < 0.006
    assert np.percentile(errors, 97) < 0.015 < np.median(flat_errors)


def test_directions_scale_its_heights():
    plain, seen_from = relief(), view((1, 1.5, 1.5))
    [layer] = (material := plain.scene.materials[0]).displacements
    material = replace(material, displacements=(replace(layer, scale=1, bias=-1),))
    directed = alone(replace(floor(), shell=Shell(np.tile(np.float32([0, DEPTH, 0]), (4, 1)), None)), material)
    one, other = (picture(renderer_of(each), seen_from, "normals") for each in (plain, replace(plain, scene=directed)))
    assert np.abs(one - other).mean() < 0.1


def test_with_no_normal_map_its_normals_are_the_reliefs():
    points, is_inside = hits_of(seen_from := view((0.5, 2, 1.5)))
    x, z, step = points[:, :, 0], points[:, :, 2], 1e-4
    slopes = [(height_at(x + dx, z + dz, 0) - height_at(x, z, 0)) / step for dx, dz in ((step, 0), (0, step))]
    normals = normals_in(picture(renderer_of(relief(), size=SIZE), seen_from, "normals"))
    assert degrees_between(normals, unit(np.dstack([-slopes[0], 0 * x + 1, -slopes[1]])))[is_inside].mean() < 2


@pytest.mark.parametrize("bias", [-DEPTH, 0.0])
def test_its_depth_cuts_another_surface_at_the_true_waterline(bias):
    level = bias + DEPTH / 2
    water = alone(floor(y=level), Material(base_color=(0, 0, 0.5, 1), unlit=True))
    points, is_inside = hits_of(seen_from := view((1, 1.6, 1.5)), bias)
    is_dry = picture(renderer_of(relief(bias, unlit=True), water, size=SIZE), seen_from)[:, :, 0] > srgb(0.5)
    assert 0.4 < is_dry[is_inside].mean() < 0.8
    assert (is_dry != (points[:, :, 1] > level))[is_inside].mean() < 0.02


def test_it_shadows_itself_softly_where_a_ray_to_the_sun_is_blocked():
    points, is_inside = hits_of(seen_from := view((0, 3, 0.5)))
    toward = unit(np.array([1, 0.3, 0.2]))
    lit, shadowed = (
        picture(renderer_of(relief(), size=SIZE, **NIGHT | {"sun": Sun(tuple(toward), (2, 2, 2), casts)}), seen_from)
        for casts in (False, True)
    )
    is_facing = is_inside & (lit[:, :, 0] > 60)
    starts = np.float32(points[is_facing] + [0, 1e-3, 0])
    is_blocked = true_surface(-DEPTH).first_hits(starts, np.tile(np.float32(toward), (len(starts), 1))).faces >= 0
    light = (shadowed[is_facing, 0] / lit[is_facing, 0]) ** 2.2
    assert 0.1 < is_blocked.mean() < 0.7
    assert ((light < 0.5) != is_blocked).mean() < 0.04
    assert ((light > 0.15) & (light < 0.85)).mean() > 0.03


def test_far_away_it_is_plain_normal_mapping():
    noise = Texture(Image("noise", pixels=np.random.default_rng(0).integers(0, 256, (4, 4, 3), np.uint8)))
    flat = Texture(Image("flat", pixels=np.full((4, 4, 3), [128, 128, 255], np.uint8)))
    cards = [relief(-DEPTH, each, base_color_texture=noise, normal_texture=flat) for each in ("parallax", "off")]

    def difference(distance):
        one, other = (picture(renderer_of(card), view((0, distance * 0.6, distance * 0.8))) for card in cards)
        return np.abs(one - other).max()

    assert difference(40) <= 1 < 10 < difference(4)
