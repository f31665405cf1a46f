"""A source made ready for cutting: all its maps in one array, at the tiles' scale, and evenly lit."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import PIL.Image
from scipy import ndimage

from polykiln.core.arrays import F32_2D, F32_3D, U16_3D, Array
from polykiln.core.parallel import parallel_map

WHITE = 65_535
# How much a difference in each map shows, for a spread of the same size.
_SHOWING = {"color": 1.0, "height": 0.9, "normal": 0.6, "roughness": 0.35, "occlusion": 0.35, "metallic": 0.7}
# A map that varies less than this is flat, and its noise must not steer the cuts.
_LEAST_SPREAD = 0.02 * WHITE
_LIGHT_CELLS = 16  # along a tile
_BROAD_TILES = 0.4  # what is broader than this is evened out: the deviation of a Gaussian


class Stock(NamedTuple):
    texels: U16_3D
    channels: Mapping[str, slice]  # by map
    wraps: tuple[bool, bool]  # down, then across
    weights: Array  # of each channel's differences
    can_shift: Array  # whether a smooth offset may be added to a channel. Metal is all or nothing
    grain: float  # the steps across over the steps down


def stock_of(maps: Mapping[str, Array], wraps: tuple[bool, bool], shape: tuple[int, int], tile_size: int) -> Stock:
    """`shape` is the source's, in texels of a tile. The maps may differ in size."""
    counts = {role: 3 if role in ("color", "normal") else 1 for role in maps}
    ends = np.cumsum(list(counts.values())).tolist()
    channels = {role: slice(end - count, end) for (role, count), end in zip(counts.items(), ends, strict=True)}
    texels = np.empty((*shape, ends[-1]), np.uint16)

    def fill(part: tuple[str, int]) -> None:
        role, channel = part
        pixels = maps[role]
        plane = pixels[:, :, channel if pixels.shape[2] > 2 else 0] * np.float32(WHITE / np.iinfo(pixels.dtype).max)
        plane = resized(plane, shape, wraps, PIL.Image.Resampling.LANCZOS)
        if role in ("color", "height"):
            plane = _evened(plane, wraps, tile_size, is_light=role == "color")
        texels[:, :, channels[role].start + channel] = np.clip(plane + 0.5, 0, WHITE)

    parts = [(role, channel) for role, count in counts.items() for channel in range(count)]
    parallel_map(fill, parts)
    variances = texels[::3, ::3].var(axis=(0, 1))
    weights = [_SHOWING[role] / max(np.sqrt(variances[channels[role]].sum()), _LEAST_SPREAD) for role, _ in parts]
    can_shift = [role not in ("normal", "metallic") for role, _ in parts]
    down, across = (
        np.abs(np.diff(texels.swapaxes(0, axis)[:, ::5].astype(np.float32), axis=0)).mean(axis=(0, 1)) @ weights + 1e-3
        for axis in (0, 1)
    )
    return Stock(texels, channels, wraps, np.array(weights, np.float32), np.array(can_shift), float(across / down))


def resized(plane: F32_2D, shape: tuple[int, int], wraps: tuple[bool, bool], way: PIL.Image.Resampling) -> F32_2D:
    if plane.shape == shape:
        return plane
    top, left = (4 * -(-old // new) * wrap for old, new, wrap in zip(plane.shape, shape, wraps, strict=True))
    padded = PIL.Image.fromarray(np.pad(plane, [(top, top), (left, left)], "wrap"))
    return np.asarray(padded.resize(shape[::-1], way, (left, top, left + plane.shape[1], top + plane.shape[0])))


def detail_of(values: F32_3D, tile_cells: int, wraps: tuple[bool, bool] = (False, False)) -> F32_3D:
    """Less most of what is broad, which pasting mends."""
    modes = ["wrap" if each else "reflect" for each in wraps]
    broad = ndimage.uniform_filter(values, tile_cells // 4 | 1, mode=modes, axes=(0, 1))
    return np.asarray(values - 0.6 * broad)


def _evened(plane: F32_2D, wraps: tuple[bool, bool], tile_size: int, *, is_light: bool) -> F32_2D:
    """No tile could keep what is broader than itself: it would show as blotches. Light multiplies, and height adds."""
    down, across = (max(round(side * _LIGHT_CELLS / tile_size), 2) for side in plane.shape)
    small = resized(plane, (down, across), wraps, PIL.Image.Resampling.BOX)
    levels = np.log(np.maximum(small, 0) + WHITE / 255) if is_light else small
    trend = _trend(levels, wraps)
    modes = ["wrap" if each else "reflect" for each in wraps]
    broad = (trend + ndimage.gaussian_filter(levels - trend, _BROAD_TILES * _LIGHT_CELLS, mode=modes)).astype("f4")
    change = np.exp(-broad) * (small.mean() / max((small * np.exp(-broad)).mean(), 1e-9)) if is_light else broad
    change = resized(change, (plane.shape[0], plane.shape[1]), wraps, PIL.Image.Resampling.BICUBIC)
    return np.asarray(plane * change if is_light else plane - change + broad.mean())


def _trend(levels: F32_2D, wraps: tuple[bool, bool]) -> Array:
    """The nearest quadratic. A blur alone would miss a slope or a vignette at the borders, where it is worst."""
    y, x = (
        (places / side - 0.5) * (not wrap)
        for places, side, wrap in zip(np.indices(levels.shape), levels.shape, wraps, strict=True)
    )
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=-1)
    return np.asarray(terms @ np.linalg.lstsq(terms.reshape(-1, 6), levels.ravel())[0])
