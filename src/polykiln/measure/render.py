"""Ray-cast pictures of a model in a small studio: a soft key light, a fill, a rim and a sky."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, U8_3D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.vectors import Vector, add, add_scaled, dot, load, normalize, scale
from polykiln.measure.camera import Camera, frame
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
_WIRE_COLOR, _WIRE_HALF_WIDTH_PIXELS = np.array([0.012, 0.014, 0.02], np.float32), 0.4
_RAYS_PER_TASK = 32_768
_Z = np.array([0, 0, 1], np.float32)


@dataclass(frozen=True)
class _Studio:
    subject: Subject
    camera: Camera
    lights: F32_2D
    wire_half_width: float  # in the model's units; 0 for none
    shadows: bool
    ground: bool


def render(
    mesh: Mesh,
    materials: Sequence[Material] = (),
    camera: Camera | None = None,
    *,
    size: tuple[int, int] = (768, 768),
    samples_per_side: int = 3,
    wireframe: bool = False,
    shadows: bool = True,
    ground: bool = False,
    background: tuple[int, int, int] | None = None,
) -> U8_3D:
    """sRGB pixels of `size` (width, height): RGB on a `background`, or else RGBA with straight alpha.

    `shadows` also traces occlusion, for materials that have no map of it. `ground` adds the shadow on a floor.
    Faces are drawn from both sides. Noise falls as `samples_per_side` rises.
    """
    width, height = size
    camera = camera or frame(mesh.positions, aspect=width / height)
    wire_half_width = wireframe * _WIRE_HALF_WIDTH_PIXELS * 2 * camera.half_height / height
    studio = _Studio(Subject(mesh, materials), camera, lights_for(camera), wire_half_width, shadows, ground)
    samples = samples_per_side**2

    def draw(span: tuple[int, int]) -> Array:
        random = np.random.default_rng(span[0])
        pixels, cells = np.repeat(np.arange(*span), samples), np.tile(np.arange(samples), span[1] - span[0])
        x, y = (np.divmod(cells, samples_per_side) + random.random((2, len(cells)))) / samples_per_side
        across, up = (2 * (pixels % width + x) - width) / height, 1 - 2 * (pixels // width + y) / height
        # Each pixel's samples spiral evenly over a disc, turned by chance: far less noise than chance alone.
        turns = cells * math.pi * (3 - math.sqrt(5)) + np.repeat(random.random(span[1] - span[0]), samples) * math.tau
        disc = on_disc(turns, np.sqrt((cells + random.random(len(cells))) / samples))
        mean: Array = _trace(studio, *camera.rays(across, up), disc).reshape(-1, samples, 4).mean(1)
        return mean

    image = np.concatenate(parallel_map(draw, ranges(width * height, max(_RAYS_PER_TASK // samples, 1))))
    color, alpha = image[:, :3], image[:, 3:]
    if background is None:
        encoded = np.hstack([linear_to_srgb(color / np.maximum(alpha, 1e-6)), alpha])
    else:
        encoded = linear_to_srgb(color + (1 - alpha) * srgb_to_linear(np.array(background) / 255))
    picture: U8_3D = np.rint(np.clip(encoded, 0, 1) * 255).astype(np.uint8).reshape(height, width, -1)
    return picture


def _trace(studio: _Studio, origins: F32_2D, directions: F32_2D, disc: F32_2D) -> F32_2D:
    """Linear colour, multiplied by alpha, and alpha."""
    sight = studio.subject.look(origins, directions)
    seen = np.zeros((len(origins), 4), np.float32)
    if studio.ground:
        missed = np.setdiff1d(np.flatnonzero(directions[:, 1] < 0), sight.rays, assume_unique=True)
        seen[missed, 3] = _ground_shadow(studio.subject, origins[missed], directions[missed], disc[missed])
    sky = key = np.ones(len(sight.rays), np.float32)
    if studio.shadows:
        sky, key = trace_shadows(studio.subject, studio.lights, sight, disc[sight.rays])
    sky = sky * studio.subject.shader.occlusion(sight.faces, sight.barycentrics)
    color = shade(studio.subject, studio.lights, sight, -directions[sight.rays], sky, key)
    if studio.wire_half_width:
        on_wire = _distance_to_edge(studio.subject.mesh, sight, directions[sight.rays]) < studio.wire_half_width
        color[on_wire] = 0.2 * color[on_wire] + 0.8 * _WIRE_COLOR
    seen[sight.rays, :3], seen[sight.rays, 3] = color, 1.0
    return seen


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


def _ground_shadow(subject: Subject, origins: F32_2D, directions: F32_2D, disc: F32_2D) -> F32_1D:
    """How much of the sky the model hides, fading out so that the shadow ends inside the picture."""
    floor = subject.low[1] - 1e-4 * subject.diagonal
    points = origins + directions * ((floor - origins[:, 1:2]) / directions[:, 1:2])
    away = np.linalg.norm((points - (subject.low + subject.high) / 2)[:, ::2], axis=1)
    fade = np.clip(1 - away / (0.6 * np.linalg.norm((subject.high - subject.low)[::2])), 0, 1)
    shadow: F32_1D = subject.scene.occluded(points, disc[:, [0, 2, 1]]) * np.minimum(3 * fade, 1) ** 2 * 0.9
    return shadow


def _distance_to_edge(mesh: Mesh, sight: Sight, directions: F32_2D) -> F32_1D:
    """As the viewer sees it: across the ray."""
    corners = mesh.positions[mesh.faces[sight.faces]]
    opposite = np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1)
    across = np.cross(opposite, directions[:, None])
    twice_area = np.abs(np.vecdot(across[:, 0], opposite[:, 1]))[:, None]
    weights = np.c_[1 - sight.barycentrics.sum(axis=1), sight.barycentrics]
    distances: F32_1D = (weights * twice_area / np.maximum(np.linalg.norm(across, axis=2), 1e-30)).min(axis=1)
    return distances
