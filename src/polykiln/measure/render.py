"""Ray-cast pictures of a model in a small studio: a soft key light, a fill, a rim and a sky."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, U8_3D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.geometry.sampling import unit_rows
from polykiln.measure.camera import Camera, frame
from polykiln.measure.sight import Sight, Subject

# Directions in view space, so that a model is lit well from whichever side it is seen. Only the first casts shadows.
_LIGHT_DIRECTIONS = unit_rows(np.array([[-0.62, 0.66, 0.55], [0.8, 0.05, 0.55], [0.55, 0.5, -0.75]]))
_LIGHT_COLORS = np.array([[1.18, 1.09, 0.96], [0.13, 0.15, 0.19], [0.5, 0.56, 0.66]], np.float32)
_KEY_LIGHT_RADIUS = 0.16
_SKY, _FLOOR = np.array([0.40, 0.43, 0.48], np.float32), np.array([0.16, 0.14, 0.12], np.float32)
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
    lights = (_LIGHT_DIRECTIONS @ camera.world_from_view.T).astype(np.float32)
    wire_half_width = wireframe * _WIRE_HALF_WIDTH_PIXELS * 2 * camera.half_height / height
    studio = _Studio(Subject(mesh, materials), camera, lights, wire_half_width, shadows, ground)
    samples = samples_per_side**2

    def draw(span: tuple[int, int]) -> Array:
        random = np.random.default_rng(span[0])
        pixels, cells = np.repeat(np.arange(*span), samples), np.tile(np.arange(samples), span[1] - span[0])
        x, y = (np.divmod(cells, samples_per_side) + random.random((2, len(cells)))) / samples_per_side
        across, up = (2 * (pixels % width + x) - width) / height, 1 - 2 * (pixels // width + y) / height
        # Each pixel's samples spiral evenly over a disc, turned by chance: far less noise than chance alone.
        turns = cells * math.pi * (3 - math.sqrt(5)) + np.repeat(random.random(span[1] - span[0]), samples) * math.tau
        radii = np.sqrt((cells + random.random(len(cells))) / samples)
        disc = np.stack([radii * np.cos(turns), radii * np.sin(turns), np.sqrt(1 - radii**2)], axis=1)
        mean: Array = _trace(studio, *camera.rays(across, up), disc.astype(np.float32)).reshape(-1, samples, 4).mean(1)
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
    color = _shade(studio, sight, -directions[sight.rays], disc[sight.rays])
    if studio.wire_half_width:
        on_wire = _distance_to_edge(studio.subject.mesh, sight, directions[sight.rays]) < studio.wire_half_width
        color[on_wire] = 0.2 * color[on_wire] + 0.8 * _WIRE_COLOR
    seen[sight.rays, :3], seen[sight.rays, 3] = color, 1.0
    return seen


def _shade(studio: _Studio, sight: Sight, to_eye: F32_2D, disc: F32_2D) -> F32_2D:
    subject, where, normals = studio.subject, (sight.faces, sight.barycentrics), sight.normals
    roughness, metallic = subject.shader.roughness_metallic(*where).T[:, :, None]
    diffuse, mirror = sight.colors * (1 - metallic), 0.04 + (sight.colors - 0.04) * metallic
    open_sky, key_visible = subject.shader.occlusion(*where), np.ones(len(normals), np.float32)
    if studio.shadows:
        points = subject.shader.positions(*where) + sight.face_normals * np.float32(_SHADOW_LIFT * subject.diagonal)
        towards_key = studio.lights[0] + _KEY_LIGHT_RADIUS * _around(studio.lights[:1], disc * (1 - _Z))
        key_visible[subject.scene.occluded(points, towards_key)] = 0
        mapped = [subject.shader.texture(material, "occlusion") is not None for material in subject.shader.materials]
        hidden = subject.scene.occluded(points, _around(sight.face_normals, disc), _OCCLUSION_REACH * subject.diagonal)
        open_sky[hidden & ~subject.material_flags(sight.faces, mapped)] = 0.15

    facing = np.clip(_dot(normals, to_eye), 1e-3, 1)
    reflected = 2 * facing * normals - to_eye
    grazing = mirror + (np.maximum(1 - roughness, mirror) - mirror) * (1 - facing) ** 5
    light = (diffuse * _sky(normals) + grazing * _sky(reflected)) * open_sky[:, None]
    for index, (direction, color) in enumerate(zip(studio.lights, _LIGHT_COLORS, strict=True)):
        lit = np.maximum(normals @ direction, 0)[:, None]
        highlight = _highlight(_dot(normals, unit_rows(to_eye + direction)), lit, facing, roughness)
        light += (diffuse + mirror * highlight) * lit * color * (open_sky if index else key_visible)[:, None]
    unlit = subject.material_flags(sight.faces, [material.unlit for material in subject.shader.materials])
    shaded: F32_2D = np.where(unlit[:, None], sight.colors, _roll_off(light + subject.shader.emissive(*where)))
    return shaded


def _dot(a: Array, b: Array) -> Array:
    product: Array = np.einsum("ij,ij->i", a, b)[:, None]
    return product


def _sky(directions: F32_2D) -> F32_2D:
    light: F32_2D = _FLOOR + (_SKY - _FLOOR) * (0.5 + 0.5 * directions[:, 1:2])
    return light


def _highlight(halfway: Array, lit: Array, facing: Array, roughness: Array) -> Array:
    """GGX with an approximate Smith term, times pi. A mirror is blurred a little, since the lights are points."""
    alpha = np.maximum(roughness, 0.15) ** 2
    spread = alpha / (halfway**2 * (alpha**2 - 1) + 1)
    highlight: Array = spread**2 * 0.5 / (2 * lit * facing * (1 - alpha) + (lit + facing) * alpha)
    return highlight


def _roll_off(light: F32_2D) -> F32_2D:
    """Leaves mid-tones alone, and bends highlights towards white instead of clipping them."""
    knee = 0.7
    return np.where(light < knee, light, knee + (1 - knee) * np.tanh((light - knee) / (1 - knee)))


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
    twice_area = np.abs(_dot(across[:, 0], opposite[:, 1]))
    weights = np.c_[1 - sight.barycentrics.sum(axis=1), sight.barycentrics]
    distances: F32_1D = (weights * twice_area / np.maximum(np.linalg.norm(across, axis=2), 1e-30)).min(axis=1)
    return distances
