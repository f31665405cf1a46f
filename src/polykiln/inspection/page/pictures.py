"""Pixels for a page: colours, lines and their encoding."""

import io

import numpy as np
import PIL.Image

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D, U8_3D, Array
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.texture_sampling import corner_shares
from polykiln.measure.snapshot import Snapshot

# A neutral grey, which survives WebP exactly. The style sheet calls it --stage.
BACKGROUND = 50
_SRGB_STEPS = 4096
_SRGB_FROM_LINEAR = (255 * linear_to_srgb(np.linspace(0, 1, _SRGB_STEPS))).astype(np.float32)
_ICON_SIDES = 48, 128
_CLAY = np.array([0.56, 0.57, 0.60], np.float32)


def encode_webp(pixels: U8_3D, quality: int) -> bytes:
    file = io.BytesIO()
    # Twice as quick as the usual method, for a twentieth more bytes.
    PIL.Image.fromarray(pixels).save(file, "webp", quality=quality, method=2)
    return file.getvalue()


def srgb_steps(linear: Array) -> Array:
    """From 0 to 255, as floats."""
    steps: Array = _SRGB_FROM_LINEAR.take((linear * np.float32(_SRGB_STEPS - 1) + 0.5).astype(np.int32), mode="clip")
    return steps


def on_stage(size: tuple[int, int], pixels: Array, colors: Array, alpha: Array) -> U8_3D:
    """These pixels, in sRGB colours from 0 to 255, over the background."""
    picture = np.full((size[0] * size[1], 3), BACKGROUND, np.uint8)
    blended = ((colors - np.float32(BACKGROUND)) * alpha[:, None] + np.float32(BACKGROUND + 0.5)).astype(np.uint8)
    # As whole pixels, which NumPy moves several times faster than rows.
    picture.view("V3")[pixels, 0] = np.ascontiguousarray(blended).view("V3")[:, 0]
    return picture.reshape(size[1], size[0], 3)


def shaded(shot: Snapshot) -> U8_3D:
    pixels = np.flatnonzero(shot.alpha)
    alpha = shot.alpha[pixels]
    return on_stage(shot.size, pixels, srgb_steps(shot.color[pixels] / alpha[:, None]), alpha)


def in_clay(shot: Snapshot, paint: Array | None = None, color: Array = _CLAY) -> U8_3D:
    """`paint` says for every pixel how much of it takes the linear `color`."""
    pixels = np.flatnonzero(shot.alpha)
    alpha = shot.alpha[pixels]
    surface = _CLAY if paint is None else _CLAY + (color - _CLAY) * paint[pixels, None]
    return on_stage(shot.size, pixels, srgb_steps(surface * (shot.clay[pixels] / alpha)[:, None]), alpha)


def pixels_from_edges(points: Array, faces: I32_2D, hit_faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
    """For each hit, its distance from the edge opposite each corner. `points` are the vertices' x and y in pixels."""
    corners = points.astype(np.float32).take(faces.take(hit_faces, axis=0), axis=0)
    x, y = (corners[:, [2, 0, 1], axis] - corners[:, [1, 2, 0], axis] for axis in range(2))
    twice_area = np.abs(x[:, :1] * y[:, 1:2] - x[:, 1:2] * y[:, :1])
    distances: F32_2D = corner_shares(barycentrics) * twice_area / np.sqrt(x * x + y * y + np.float32(1e-12))
    return distances


def line_cover(distances: F32_2D, half_width: float) -> F32_1D:
    """How much of a pixel a line along the nearest of three edges covers."""
    nearest = np.minimum(np.minimum(distances[:, 0], distances[:, 1]), distances[:, 2])
    cover: F32_1D = np.clip(np.float32(half_width + 0.5) - nearest, 0, 1)
    return cover


def shrunk(pixels: Array, most_side: int) -> U8_3D:
    """Averaged down until it fits, as 8-bit RGB with no alpha."""
    if pixels.dtype == np.uint16:
        pixels = (pixels >> 8).astype(np.uint8)
    picture = PIL.Image.fromarray(pixels if pixels.shape[2] > 2 else pixels[:, :, 0]).convert("RGB")
    picture.thumbnail((most_side, most_side))
    return np.asarray(picture)


def icons_of(picture: U8_3D) -> dict[int, bytes]:
    """The square round the model, by its side. An index shows these as thumbnails."""
    is_drawn: Array = (picture != BACKGROUND).any(axis=2)
    rows, columns = (np.flatnonzero(is_drawn.any(axis=axis)) for axis in (1, 0))
    cut = picture[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if len(rows) else picture
    spare = max(round(1.12 * max(cut.shape[:2])), *_ICON_SIDES) - np.array(cut.shape[:2])
    square = np.pad(cut, [*((each // 2, each - each // 2) for each in spare), (0, 0)], constant_values=BACKGROUND)
    return {side: encode_webp(shrunk(square, side), 70) for side in _ICON_SIDES}
