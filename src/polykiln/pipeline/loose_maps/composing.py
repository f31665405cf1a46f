"""A file's pixels: factors applied, channels packed, green turned, and rounded once to the depth that is wanted."""

from collections.abc import Callable

import numpy as np

from polykiln.compiler.texture.depth import as_floats, in_strips, rounded
from polykiln.compiler.texture.resampling import Picture, resampled
from polykiln.core.arrays import Array
from polykiln.core.material import Image
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear
from polykiln.pipeline.loose_maps.layers import ALPHA, Content, Layer, is_grey

TANGENT_SPACE_MAPS = ("normal", "bent-normal")
SRGB_MAPS = ("color", "emissive")

_FLAT = np.zeros((4, 4, 1), np.uint8)  # one block, which is the least that every engine compresses

Decode = Callable[[Image], Array]


def compose(content: Content, decode: Decode, dtype: str | None, *, green: str) -> Array:
    """(height, width, channels). With no `dtype` it is as deep as its deepest texture. Colour in floats is linear."""
    sources = [decode(layer.texture.image) for layer in content.layers if layer.texture]
    if not sources and content.normals and content.normals.texture:  # a flat roughness, which its mips will widen
        sources = [decode(content.normals.texture.image)]
    sources = sources or [_FLAT]
    depth = np.dtype(dtype or max((pixels.dtype for pixels in sources), key=lambda each: each.itemsize))
    if is_grey(content):
        if content.layers == (Layer(content.layers[0].texture),) and sources[0].shape[2] == 1:
            return _at_depth(sources[0], depth)
        height, width = np.max([pixels.shape[:2] for pixels in sources], axis=0).tolist()
        return _packed([_channel(layer, decode, height, width) for layer in content.layers], height, width, depth)
    (name,), (layer,), (pixels,) = content.parts, content.layers, sources
    if name in SRGB_MAPS:
        return _colored(pixels, layer.gain, depth, has_alpha=content.alpha.mode != "opaque")
    pixels = _three_channels(pixels)
    if layer.gain != (1,):
        pixels = _rescaled_normals(pixels, layer.gain[0], depth)
    pixels = _at_depth(pixels, depth)
    if green == "down" and name in TANGENT_SPACE_MAPS:
        pixels = pixels.copy()
        pixels[..., 1] = rounded(np.ones(1), depth) - pixels[..., 1]
    return pixels


def in_eight_bits(name: str, pixels: Array) -> Array:
    """A baked map as a GLB holds it."""
    depth = np.dtype(np.uint8)
    return _colored(pixels, (1.0,) * 4, depth, has_alpha=True) if name in SRGB_MAPS else _at_depth(pixels, depth)


def _at_depth(pixels: Array, depth: np.dtype) -> Array:
    return pixels if pixels.dtype == depth else in_strips(lambda rows: as_floats(pixels[rows]), pixels.shape, depth)


def _three_channels(pixels: Array) -> Array:
    return np.ascontiguousarray(pixels[:, :, :3] if pixels.shape[2] > 2 else pixels[:, :, [0, 0, 0]])


def _channel(layer: Layer, decode: Decode, height: int, width: int) -> Callable[[slice], Array | float]:
    (gain,), bias = layer.gain, layer.bias
    pixels = decode(layer.texture.image) if layer.texture else None
    if pixels is None or (layer.channel == ALPHA and pixels.shape[2] % 2):
        return lambda rows: bias + gain
    channel = -1 if layer.channel == ALPHA else layer.channel if pixels.shape[2] > 2 else 0
    picture = resampled(Picture.of(pixels[:, :, channel, None]), height, width)
    return lambda rows: picture.read(rows)[:, :, 0] * np.float32(gain) + np.float32(bias)


def _packed(channels: list[Callable[[slice], Array | float]], height: int, width: int, depth: np.dtype) -> Array:
    """Two channels get a black blue, or the second would be taken for alpha."""
    count = 3 if len(channels) == 2 else len(channels)

    def pack(rows: slice) -> Array:
        packed = np.zeros((rows.stop - rows.start, width, count), np.float32)
        for index, channel in enumerate(channels):
            packed[:, :, index] = channel(rows)
        return packed

    return in_strips(pack, (height, width, count), depth)


def _colored(pixels: Array, tint: tuple[float, ...], depth: np.dtype, *, has_alpha: bool) -> Array:
    color, has_own_alpha = _three_channels(pixels), pixels.shape[2] % 2 == 0
    has_alpha = has_alpha and (has_own_alpha or tint[ALPHA] != 1)
    if pixels.dtype == depth and pixels.shape[2] == 3 + has_alpha and {*tint} == {1}:
        return pixels
    was_linear, is_linear = pixels.dtype == np.float32, depth == np.float32

    def tinted(rows: slice) -> Array:
        values = as_floats(color[rows])
        if tint[:3] != (1, 1, 1) or was_linear != is_linear:
            values = (values if was_linear else srgb_to_linear(values)) * np.array(tint[:3], np.float32)
            values = values if is_linear else linear_to_srgb(values)
        if not has_alpha:
            return values
        alpha = as_floats(pixels[rows, :, -1:]) if has_own_alpha else np.ones_like(values[:, :, :1])
        return np.concatenate([values, alpha * np.float32(tint[ALPHA])], axis=2)

    return in_strips(tinted, (*pixels.shape[:2], 3 + has_alpha), depth)


def _rescaled_normals(pixels: Array, scale: float, depth: np.dtype) -> Array:
    def rescaled(rows: slice) -> Array:
        normals = (as_floats(pixels[rows]) * 2 - 1) * np.array([scale, scale, 1], np.float32)
        return np.asarray(normals / np.maximum(np.linalg.norm(normals, axis=2, keepdims=True), 1e-6) / 2 + 0.5)

    return in_strips(rescaled, pixels.shape, depth)
