"""Patterns and shapes for sculpting on a grid of rings."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import Array
from polykiln.geometry.color import srgb_to_linear


@dataclass(frozen=True)
class Tube:
    """Rings of points, (rings, points, 3), with their linear colours. Seen from its end, rings run anticlockwise."""

    points: Array
    colors: Array


@dataclass(frozen=True)
class Scales:
    """Of the uppermost scale at each point."""

    height: Array  # about 0 to 1
    inset: Array  # how far inside its rim, in scale widths
    across: Array  # -1 to 1
    along: Array  # 0 where it emerges, 1 at its tip
    luck: Array  # 0 to 1, one value for each scale
    row: Array


def paint(code: str) -> Array:
    """The linear colour of six hexadecimal sRGB digits."""
    return srgb_to_linear(np.frombuffer(bytes.fromhex(code), np.uint8) / np.float32(255))


def mix(first: Array, second: Array, share: Array) -> Array:
    """Blends colours, by a share for each point."""
    mixed: Array = first + (second - first) * share[..., None]
    return mixed


def smoothstep(start: float, stop: float, value: Array) -> Array:
    share = np.clip((value - start) / (stop - start), 0, 1)
    eased: Array = share * share * (3 - 2 * share)
    return eased


def bump(offset: Array, width: float) -> Array:
    height: Array = np.exp(-np.minimum((offset / width) ** 2, 30))
    return height


def dome(squared_radius: Array) -> Array:
    """A hemisphere of radius 1, with a fillet at its foot that a grid can follow."""
    height: Array = np.sqrt(np.maximum(1 - squared_radius, 0) + 0.06) - np.float32(0.06**0.5)
    return height


def repeat(coordinate: Array) -> Array:
    """From -1 to 1 across each unit."""
    within: Array = 2 * (coordinate - np.floor(coordinate)) - 1
    return within


def soften(curve: Array, samples: float) -> Array:
    """Blur the columns of a curve along its rows, keeping its ends in place."""
    reach = int(3 * samples) + 1
    weights = bump(np.arange(-reach, reach + 1.0), samples)
    padded = np.pad(curve, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    return np.stack([np.convolve(column, weights / weights.sum(), "valid") for column in padded.T], axis=1)


def blur(grid: Array) -> Array:
    """Over each point of a tube and its neighbours, so that a ridge across the grid shows no steps."""
    padded = np.concatenate([grid[:1], grid, grid[-1:]])
    along = padded[:-2] + 2 * grid + padded[2:]
    blurred: Array = (np.roll(along, 1, axis=1) + 2 * along + np.roll(along, -1, axis=1)) / 16
    return blurred


def lengths_along(curve: Array) -> Array:
    lengths: Array = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    return lengths


def resample(curve: Array, coordinate: Array, wanted: Array) -> Array:
    return np.stack([np.interp(wanted, coordinate, column) for column in curve.T], axis=1)


def noise(points: Array, wavelength: float, random: np.random.Generator, waves: int = 12) -> Array:
    """Smooth, and mostly between -1 and 1: a sum of plane waves within an octave of `wavelength`."""
    directions = random.standard_normal((waves, 3))
    directions *= (random.uniform(0.6, 1.7, waves) / np.linalg.norm(directions, axis=1))[:, None]
    x, y, z = np.ascontiguousarray(np.moveaxis(points, -1, 0), np.float32)
    total: Array = np.zeros_like(x)
    for (a, b, c), phase in zip(
        (directions * 2 * np.pi / wavelength).tolist(), random.random(waves).tolist(), strict=True
    ):
        total += np.sin(a * x + b * y + c * z + 7 * phase)
    total /= 1.3 * waves**0.5
    return total


def scales(around: Array, rows: Array, columns: int, random: np.random.Generator, bevel: float = 0.1) -> Scales:
    """Pointed scales that overlap like tiles, with their tips towards higher `rows`. `around` runs from 0 to 1."""
    lucks = random.random((64, columns), np.float32)
    layers = []
    for back in range(3):
        row = np.floor(rows) - back
        column = around * columns + 0.5 * row
        luck = lucks[row.astype(np.intp) % 64, np.floor(column).astype(np.intp) % columns]
        across, along = repeat(column), (rows - row) / (2.55 + 0.4 * luck)
        inset = 0.68 * (1 - along**3.2) - 0.5 * np.sqrt(across**2 + 0.002)
        body = 0.2 + 0.75 * along - 0.3 * across**2 + 0.13 * bump(across, 0.2) * along
        height = body * smoothstep(0, bevel, inset)
        layers.append(np.stack(np.broadcast_arrays(height, inset, across, along, luck, row)))
    top = layers[0]
    for layer in layers[1:]:
        top = np.where(layer[0] > top[0], layer, top)
    height, inset, across, along, luck, row = top
    return Scales(height, inset, across, np.clip((along - 0.3) / 0.7, 0, 1), luck, row)
