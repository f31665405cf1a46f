"""The light of a small studio: a soft key, a fill, a rim and a sky, with their shadows."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.vectors import Vector, add, add_scaled, dot, load, normalize, scale
from polykiln.measure.camera import Camera
from polykiln.measure.sight import Sight, Subject

# Directions in view space, so that a model is lit well from whichever side it is seen. Only the first casts shadows.
_LIGHT_DIRECTIONS = unit_rows(np.array([[-0.62, 0.66, 0.55], [0.8, 0.05, 0.55], [0.55, 0.5, -0.75]]))
_LIGHT_COLORS = (1.18, 1.09, 0.96), (0.13, 0.15, 0.19), (0.5, 0.56, 0.66)
_KEY_LIGHT_RADIUS = 0.16
_SKY, _FLOOR = (0.40, 0.43, 0.48), (0.16, 0.14, 0.12)
# The lights suit this albedo. A darker model gets more of them, but only so much that it still looks dark.
_USUAL_ALBEDO, _MOST_EXPOSURE = 0.5, 1.5
# Shadow rays start this share of the diagonal off the surface, or a low poly's facets would shade each other.
_SHADOW_LIFT = 0.002
_OCCLUSION_REACH = 0.25
_Z = np.array([0, 0, 1], np.float32)


def lights_for(camera: Camera) -> F32_2D:
    """The directions towards the key, the fill and the rim."""
    return np.ascontiguousarray(_LIGHT_DIRECTIONS @ camera.world_from_view.T, np.float32)


def on_disc(turns: Array, radii: Array) -> F32_2D:
    """Points of the unit disc, lifted to the hemisphere above it. `turns` is in radians."""
    return np.stack([radii * np.cos(turns), radii * np.sin(turns), np.sqrt(1 - radii**2)], axis=1).astype(np.float32)


def trace_shadows(subject: Subject, lights: F32_2D, sight: Sight, disc: F32_2D) -> tuple[F32_1D, F32_1D]:
    """How much of the sky, and of the key light, one ray from each point finds. An occlusion map spares the first."""
    points = subject.shader.positions(sight.faces, sight.barycentrics)
    points += sight.face_normals * np.float32(_SHADOW_LIFT * subject.diagonal)
    towards_key = lights[0] + _KEY_LIGHT_RADIUS * _around(lights[:1], disc * (1 - _Z))
    mapped = [subject.shader.texture(material, "occlusion") is not None for material in subject.shader.materials]
    bare = np.flatnonzero(~subject.material_flags(sight.faces, mapped))
    towards_sky = _around(sight.face_normals[bare], disc[bare])
    sky = np.ones(len(points), np.float32)
    sky[bare[_is_blocked(subject, points[bare], towards_sky, _OCCLUSION_REACH * subject.diagonal)]] = 0.15
    return sky, (~_is_blocked(subject, points, towards_key, math.inf)).astype(np.float32)


def _is_blocked(subject: Subject, points: F32_2D, directions: F32_2D, reach: float) -> BOOL_1D:
    """Light passes wherever the eye does, so a cut-out's shadow has its shape."""
    blocked = subject.scene.occluded(points, directions, reach)
    if any(material.alpha_mode != "opaque" for material in subject.shader.materials):
        doubtful = np.flatnonzero(blocked)
        sight = subject.look(points[doubtful], directions[doubtful])
        blocked[:], stopped = False, doubtful[sight.rays]
        gaps = subject.shader.positions(sight.faces, sight.barycentrics) - points[stopped]
        blocked[stopped] = np.linalg.norm(gaps, axis=1) <= reach
    return blocked


def shade(
    subject: Subject, lights: F32_2D, sight: Sight, to_eye: F32_2D, sky: F32_1D, key: F32_1D, exposure: float = 1.0
) -> F32_2D:
    """Linear colour. `sky` and `key` are how much of each light arrives, an occlusion map included."""
    shader, where = subject.shader, (sight.faces, sight.barycentrics)
    surface = _Surface(np.ascontiguousarray(sight.colors), sight.normals, shader.roughness_metallic(*where), sky, key)
    light = shader.emissive(*where)
    _add_light(surface, np.ascontiguousarray(to_eye), lights, exposure, light)
    unlit = subject.material_flags(sight.faces, [material.unlit for material in shader.materials])
    light[unlit] = sight.colors[unlit]
    return light


def exposure_for(subject: Subject) -> float:
    """Dims the lights on a pale model, whose shape would otherwise be lost in white."""
    faces = np.linspace(0, len(subject.mesh.faces) - 1, 4096).astype(np.int32)
    colors = subject.shader.base_color(faces, np.full((len(faces), 2), 1 / 3, np.float32))[:, :3]
    # A strong colour clips later than white, though sooner than its mean suggests.
    albedos = (colors.max(axis=1) + colors.mean(axis=1)) / 2
    return _USUAL_ALBEDO / max(float(np.percentile(albedos, 75)), _USUAL_ALBEDO / _MOST_EXPOSURE)


class _Surface(NamedTuple):
    colors: F32_2D
    normals: F32_2D
    roughness_metallic: F32_2D
    sky: F32_1D
    key: F32_1D


@kernel
def _add_light(surface: _Surface, to_eyes: F32_2D, lights: F32_2D, exposure: float, light: F32_2D) -> None:
    """To what each point emits."""
    for point in range(len(light)):
        normal, to_eye = load(surface.normals, point), load(to_eyes, point)
        roughness, metallic = surface.roughness_metallic[point, 0], surface.roughness_metallic[point, 1]
        facing = min(max(dot(normal, to_eye), 1e-3), 1.0)
        scattered, mirrored = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0)
        for index in range(len(lights)):
            direction = load(lights, index)
            lit = max(dot(normal, direction), 0.0)
            color = scale(_LIGHT_COLORS[index], lit * (surface.sky[point] if index else surface.key[point]))
            highlight = _highlight(dot(normal, normalize(add(to_eye, direction))), lit, facing, roughness)
            scattered, mirrored = add(scattered, color), add_scaled(mirrored, color, highlight)
        scattered = add_scaled(scattered, _sky(normal[1]), surface.sky[point])
        reflected = scale(_sky(2 * facing * normal[1] - to_eye[1]), surface.sky[point])
        for channel in range(3):
            base = surface.colors[point, channel]
            mirror = 0.04 + (base - 0.04) * metallic
            grazing = mirror + (max(1 - roughness, mirror) - mirror) * (1 - facing) ** 5
            total = base * (1 - metallic) * scattered[channel] + mirror * mirrored[channel]
            light[point, channel] = _roll_off(light[point, channel] + exposure * (total + grazing * reflected[channel]))


@inline
def _sky(upward: float) -> Vector:
    return add_scaled(scale(_FLOOR, 0.5 - 0.5 * upward), _SKY, 0.5 + 0.5 * upward)


@inline
def _highlight(halfway: float, lit: float, facing: float, roughness: float) -> float:
    """GGX with an approximate Smith term, times pi. A mirror is blurred a little, since the lights are points."""
    alpha = max(roughness, 0.15) ** 2
    spread = alpha / (halfway**2 * (alpha**2 - 1) + 1)
    return spread**2 * 0.5 / (2 * lit * facing * (1 - alpha) + (lit + facing) * alpha)


@inline
def _roll_off(light: float) -> float:
    """Leaves mid-tones alone, and bends highlights towards white instead of clipping them."""
    knee = 0.7
    return light if light < knee else knee + (1 - knee) * math.tanh((light - knee) / (1 - knee))


def _around(axes: F32_2D, local: F32_2D) -> F32_2D:
    """Directions given with z along each axis: the reflection that takes z, or minus z, to the axis."""
    sign = np.copysign(np.float32(1), axes[:, 2:])
    halfway = unit_rows(axes * sign + _Z)
    turned: F32_2D = (2 * halfway * (halfway * local).sum(axis=1, keepdims=True) - local) * sign
    return turned
