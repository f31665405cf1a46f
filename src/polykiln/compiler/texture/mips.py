"""Mip chains, down to one texel. Each level is averaged from floats, never from rounded texels, and rounded once."""

from collections.abc import Iterator

import numpy as np

from polykiln.compiler.texture.mip_coverage import alpha_of_coverage
from polykiln.compiler.texture.resampling import Picture, resampled
from polykiln.core.arrays import Array
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear

# What a texel that cannot be seen counts for. Where none can, the colour is still their mean, and not black.
_LEAST_WEIGHT = np.float32(1e-4)


def plain_mips(first: Picture) -> Iterator[Picture]:
    """The levels after the first. Sides halve and round down; at an odd side, texels share the middle one by area."""
    level = first
    while max(level.shape[:2]) > 1:
        level = Picture.of(resampled(level, *_halved(level)).stored(np.float32))
        yield level


def picked_mips(first: Picture) -> Iterator[Picture]:
    """For values that must not blend: each texel is the one under its centre."""
    pixels, level = first.stored(np.uint8), first
    while max(level.shape[:2]) > 1:
        level = Picture.of(picked(pixels, *_halved(level)))
        yield level


def picked(pixels: Array, height: int, width: int) -> Array:
    rows = (2 * np.arange(height) + 1) * pixels.shape[0] // (2 * height)
    columns = (2 * np.arange(width) + 1) * pixels.shape[1] // (2 * width)
    return np.asarray(pixels[np.ix_(rows, columns)])


def color_mips(first: Picture, *, cutoff: float | None) -> Iterator[Picture]:
    """sRGB, averaged in linear light. With alpha, a texel counts as much as it is seen."""
    if first.shape[2] == 3:
        return (level.mapped(linear_to_srgb) for level in plain_mips(first.mapped(srgb_to_linear)))

    def weighted(texels: Array) -> Array:
        weights = _seen(texels[:, :, 3:], cutoff) + _LEAST_WEIGHT
        return np.dstack([srgb_to_linear(texels[:, :, :3]) * weights, weights])

    def finished(level: Picture) -> Picture:
        alpha = _alpha(level.mapped(lambda texels: texels[:, :, 3:] - _LEAST_WEIGHT, 1), cutoff)
        return joined([level.mapped(lambda texels: linear_to_srgb(texels[:, :, :3] / texels[:, :, 3:]), 3), alpha])

    return map(finished, plain_mips(first.mapped(weighted)))


def opacity_mips(first: Picture, *, cutoff: float | None) -> Iterator[Picture]:
    return (_alpha(level, cutoff) for level in plain_mips(first.mapped(lambda alpha: _seen(alpha, cutoff))))


def normal_mips(first: Picture) -> Iterator[Picture]:
    return (level.mapped(encoded_normals) for level in plain_mips(first.mapped(unit_normals)))


def roughness_mips(first: Picture, normals: Picture) -> Iterator[Picture]:
    """Widened by the spread of the normals that each texel averages away (after Toksvig 2005)."""
    means = resampled(normals.mapped(unit_normals), *_halved(first))
    means = Picture.of(means.stored(np.float32))
    for level, mean in zip(plain_mips(first), [means, *plain_mips(means)], strict=False):
        yield joined([level, mean]).mapped(_widened, 1)


def unit_normals(texels: Array) -> Array:
    return _unit(texels * 2 - 1)


def encoded_normals(normals: Array) -> Array:
    return _unit(normals) / 2 + 0.5


def joined(pictures: list[Picture]) -> Picture:
    shape = (*pictures[0].shape[:2], sum(picture.shape[2] for picture in pictures))
    return Picture(shape, lambda rows: np.dstack([picture.read(rows) for picture in pictures]))


def _widened(texels: Array) -> Array:
    """From a roughness and a mean of unit normals.

    A mean of length L has a slope variance of (1 - L) / L along each axis. GGX's alpha, which is roughness squared,
    has a square of twice its own variance, and variances add.
    """
    length = np.clip(np.linalg.norm(texels[:, :, 1:], axis=2, keepdims=True), 1e-6, 1)
    # Rounding shortens a mean of equal normals by this much, which the fourth root would make visible.
    lost = np.maximum(1 - length - np.float32(1e-6), 0)
    widened: Array = np.minimum(texels[:, :, :1] ** 4 + 2 * lost / length, 1) ** 0.25
    return widened


def _unit(vectors: Array) -> Array:
    """Where they cancel out, the flat normal."""
    lengths = np.sqrt(np.einsum("ijk,ijk->ij", vectors, vectors))[:, :, None]
    return np.where(lengths > 1e-4, vectors / np.maximum(lengths, 1e-4), np.array([0, 0, 1], np.float32))


def _seen(alpha: Array, cutoff: float | None) -> Array:
    return alpha if cutoff is None else (alpha >= cutoff).astype(np.float32)


def _alpha(seen: Picture, cutoff: float | None) -> Picture:
    if cutoff is None:
        return seen
    return Picture.of(alpha_of_coverage(seen.stored(np.float32)[:, :, 0], cutoff)[:, :, None])


def _halved(level: Picture) -> tuple[int, int]:
    return max(level.shape[0] // 2, 1), max(level.shape[1] // 2, 1)
