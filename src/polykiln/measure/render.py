"""Ray-cast pictures of a model in the light of `studio.py`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, U8_3D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.measure.camera import Camera, frame
from polykiln.measure.sight import Sight, Subject
from polykiln.measure.studio import lights_for, on_disc, shade, trace_shadows

_WIRE_COLOR, _WIRE_HALF_WIDTH_PIXELS = np.array([0.012, 0.014, 0.02], np.float32), 0.4
_RAYS_PER_TASK = 32_768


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
