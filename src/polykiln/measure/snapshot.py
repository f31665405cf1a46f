"""A quick picture in the renderer's studio, which keeps what each pixel saw.

Beside `render` it is cheap: one ray for each pixel, more only where neighbours differ, and blurred shadows.
"""

import math
from dataclasses import dataclass, fields

import numpy as np
from scipy.ndimage import uniform_filter

from polykiln.core.arrays import F32_1D, F32_2D, Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.measure.camera import Camera
from polykiln.measure.sight import Sight, Subject
from polykiln.measure.studio import lights_for, on_disc, shade, trace_shadows

_RAYS_PER_TASK = 32_768
# Every other pixel casts shadow rays. A square this wide holds each direction once, so its mean has no noise.
_TILE = 6
# A rotated grid, in pixels from the centre.
_EXTRA_RAYS = np.array([[-3, -1], [1, -3], [3, 1], [-1, 3]]) / 8
# Pixels get extra rays where they differ from a neighbour by this much, but no more than this share of the model's.
_LEAST_CONTRAST, _MOST_REFINED_SHARE = 0.1, 0.1


@dataclass(frozen=True)
class Snapshot:
    """Pixels are rows, from the top left. `color` and `clay` are linear, and multiplied by `alpha`."""

    camera: Camera
    size: tuple[int, int]  # width, height
    sight: Sight  # through the pixels' centres; its `rays` are pixels
    color: F32_2D
    clay: F32_1D  # the shape alone, under the same key light
    alpha: F32_1D


def pixel_rays(camera: Camera, size: tuple[int, int], x: Array, y: Array) -> tuple[F32_2D, F32_2D]:
    """The first pixel's centre is at (0.5, 0.5)."""
    return camera.rays((2 * x - size[0]) / size[1], 1 - 2 * y / size[1])


def pixels_of(camera: Camera, size: tuple[int, int], points: Array) -> Array:
    """The x and y at which each point appears."""
    across, up = camera.project(points)
    return np.stack([(across * size[1] + size[0]) / 2, (1 - up) * size[1] / 2], axis=1)


def snapshot(subject: Subject, camera: Camera, size: tuple[int, int], exposure: float) -> Snapshot:
    """As an engine draws it: without the backs of single-sided faces."""
    width, height = size
    lights, candidates = lights_for(camera), _near_model(subject, camera, size)
    count = _TILE**2 // 2
    cells = np.arange(count) * 7 % count
    disc = on_disc(cells * math.pi * (3 - math.sqrt(5)), np.sqrt((cells + 0.5) / count))
    shadows, values = np.zeros((3, width * height), np.float32), np.zeros((width * height, 5), np.float32)

    def look(pixels: Array, offsets: Array) -> tuple[Sight, F32_2D]:
        origins, directions = pixel_rays(camera, size, pixels % width + offsets[0], pixels // width + offsets[1])
        sight = subject.look(origins, directions, culling=True)
        return sight, -directions.take(sight.rays, axis=0)

    def lit(sight: Sight, to_eye: F32_2D, pixels: Array) -> F32_2D:
        sky, key = shadows[:2].take(pixels, axis=1)
        open_sky = sky * subject.shader.occlusion(sight.faces, sight.barycentrics)
        towards_key, facing = sight.normals @ lights[0], np.einsum("ij,ij->i", sight.normals, to_eye)
        clay = (0.12 + 0.2 * np.maximum(facing, 0)) * open_sky + 0.68 * np.maximum(towards_key, 0) * (0.5 + 0.5 * key)
        return np.column_stack(
            [shade(subject, lights, sight, to_eye, open_sky, key, exposure), clay, np.ones_like(clay)]
        )

    def first_look(span: tuple[int, int]) -> tuple[Sight, F32_2D]:
        sight, to_eye = look(candidates[slice(*span)], np.full(2, 0.5))
        sight.rays[:] = candidates[span[0] + sight.rays]
        rows, columns = np.divmod(sight.rays, width)
        casts = np.flatnonzero((rows + columns) % 2)
        some = Sight(*(getattr(sight, field.name).take(casts, axis=0) for field in fields(Sight)))
        own_disc = disc.take((rows[casts] % _TILE * _TILE + columns[casts] % _TILE) // 2, axis=0)
        shadows[0, some.rays], shadows[1, some.rays] = trace_shadows(subject, lights, some, own_disc)
        shadows[2, some.rays] = 1
        return sight, to_eye

    def first_shade(seen: tuple[Sight, F32_2D]) -> None:
        values[seen[0].rays] = lit(*seen, seen[0].rays)

    def refine(pixels: Array) -> None:
        repeated = np.repeat(pixels, len(_EXTRA_RAYS))
        sight, to_eye = look(repeated, np.tile(_EXTRA_RAYS + 0.5, (len(pixels), 1)).T)
        extra = np.zeros((len(repeated), values.shape[1]), np.float32)
        extra[sight.rays] = lit(sight, to_eye, repeated[sight.rays])
        values[pixels] = (values[pixels] + extra.reshape(len(pixels), len(_EXTRA_RAYS), -1).sum(axis=1)) / 5

    seen = parallel_map(first_look, ranges(len(candidates), _RAYS_PER_TASK))
    blurred = uniform_filter(shadows.reshape(3, height, width), (1, _TILE, _TILE)).reshape(3, -1)
    shadows[:2] = (blurred[:2] + 1e-4) / (blurred[2] + 1e-4)
    parallel_map(first_shade, seen)
    rough = _roughest(values.reshape(height, width, -1))
    parallel_map(lambda span: refine(rough[slice(*span)]), ranges(len(rough), _RAYS_PER_TASK // len(_EXTRA_RAYS)))
    whole = Sight(*(np.concatenate([getattr(sight, field.name) for sight, _ in seen]) for field in fields(Sight)))
    return Snapshot(camera, size, whole, values[:, :3], values[:, 3].copy(), values[:, 4].copy())


def _near_model(subject: Subject, camera: Camera, size: tuple[int, int]) -> Array:
    """The pixels in the rectangle that holds the model's bounding box; at least one."""
    corners = pixels_of(camera, size, np.where(np.indices((2, 2, 2)).reshape(3, -1).T, subject.high, subject.low))
    first, last = np.clip([corners.min(axis=0), corners.max(axis=0)], 0, np.array(size) - 1).astype(int)
    pixels: Array = np.arange(first[1], last[1] + 1)[:, None] * size[0] + np.arange(first[0], last[0] + 1)
    return pixels.reshape(-1)


def _roughest(values: Array) -> Array:
    """The pixels that most need more rays. Those on the outline always get them."""
    alpha = values[..., 4]
    tone = np.sqrt(np.maximum(values[..., 1], 0)) + 0.5 * values[..., 3] + 10 * alpha
    contrast = np.zeros_like(tone)
    for steps, own in ((np.abs(np.diff(tone, axis=0)), contrast), (np.abs(np.diff(tone.T, axis=0)), contrast.T)):
        np.maximum(own[1:], steps, out=own[1:])
        np.maximum(own[:-1], steps, out=own[:-1])
    rough = np.flatnonzero(contrast > _LEAST_CONTRAST)
    amounts = contrast.reshape(-1)[rough]
    most = int(_MOST_REFINED_SHARE * alpha.sum()) + int((amounts > 5).sum())
    return rough if len(rough) <= most else rough[amounts >= np.partition(amounts, -most)[-most]]
