"""Bark that tiles both ways: a pale pattern, which a stem's colours multiply, and its normals."""

import numpy as np

from polykiln.core.arrays import F64_2D, U8_3D, Array
from polykiln.core.kernels import kernel
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.sampling import unit_rows
from polykiln.synth.noise.fractal import BORDERS, CELLS, GRADIENT, NOISE_ROW, TABLE_ROWS, Fractal, fill_fractal

SIDE = 256
_LICHEN = np.array([0.8, 1.0, 0.78])


def paint_bark(kind: str, seed: int) -> tuple[U8_3D, U8_3D]:
    def noise(basis: int, octaves: int, across: float, along: float, sway: Array | float = 0.0) -> Array:
        return _tiling(Fractal(basis, octaves, (seed + round(97 * across + along)) % 2**32), across, along, sway)

    grain, blotches = noise(GRADIENT, 3, 44, 14), noise(GRADIENT, 4, 4, 3)
    sway = 0.035 * noise(GRADIENT, 4, 7, 6)
    if kind == "papery":
        scars = np.clip(noise(GRADIENT, 4, 3, 6) * 9 - 1.7 + 2 * grain, 0, 1)
        dashes = np.clip(noise(GRADIENT, 2, 6, 46) * 7 - 1.8, 0, 1)
        heights = 0.25 * (noise(GRADIENT, 3, 2, 14) - scars + scars * grain)
        shades = (0.9 + 0.25 * blotches) * (1 - 0.94 * scars) * (1 - 0.7 * dashes)
    else:
        across, along, depth = {"furrowed": (13, 2.2, 1.0), "plated": (10, 2.4, 0.65), "scaly": (17, 10, 0.45)}[kind]
        cracks, domes = (noise(basis, 1, across, along, sway) / 2 + 0.5 for basis in (BORDERS, CELLS))
        heights = depth * (0.4 * grain - cracks - 0.6 * domes)
        shades = (1 - min(depth + 0.1, 0.8) * cracks) * (0.95 - 0.3 * domes + 0.55 * grain + 0.25 * blotches)
    lichen = np.clip(4 * noise(GRADIENT, 4, 5, 4) - 0.3, 0, 1)[:, :, None] * (kind != "papery")
    colors = linear_to_srgb(np.clip(shades[:, :, None] * (1 + (_LICHEN - 1) * lichen), 0, 1))
    down, right = (np.roll(heights, -1, axis) - np.roll(heights, 1, axis) for axis in (0, 1))
    normals = unit_rows(np.dstack([-right, down, np.full_like(down, 0.7)]))
    return np.rint(colors * 255).astype(np.uint8), np.rint(normals * 127.5 + 127.5).astype(np.uint8)


def _tiling(fractal: Fractal, across: float, along: float, sway: Array | float) -> Array:
    """Noise on a torus, with so many cells round each way. The tube goes the shorter way, which stretches least."""
    down, right = np.indices((SIDE, SIDE)) * (2 * np.pi / SIDE)
    circles = [(across / (2 * np.pi), right + 2 * np.pi * sway), (along / (2 * np.pi), down)]
    (tube, round_tube), (ring, round_ring) = sorted(circles, key=lambda circle: circle[0])
    reach = max(ring, 2 * tube) + tube * np.cos(round_tube)
    table = np.empty((TABLE_ROWS, SIDE * SIDE))
    table[:3] = np.reshape([reach * np.cos(round_ring), reach * np.sin(round_ring), tube * np.sin(round_tube)], (3, -1))
    _fill_noise(fractal, table)
    return np.asarray(table[NOISE_ROW].reshape(SIDE, SIDE))


@kernel
def _fill_noise(fractal: Fractal, table: F64_2D) -> None:
    fill_fractal(fractal, table, table.shape[1])
