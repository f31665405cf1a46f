"""Turns an urn with no UVs, and cuts Wang tiles of cracked mud, in the folder `sources` beside scene.toml."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

FOLDER = Path(__file__).parent / "sources"
# Radii and heights, from the foot, over the lip, to the inside.
PROFILE = [
    *[(0.001, 0), (0.2, 0), (0.23, 0.04), (0.15, 0.11), (0.2, 0.22), (0.4, 0.5), (0.42, 0.72), (0.24, 0.92)],
    *[(0.2, 1.04), (0.29, 1.15), (0.25, 1.18), (0.16, 1.05), (0.001, 0.9)],
]
RINGS, SIDES = 120, 96


def urn():
    radii, heights = CubicSpline(range(len(PROFILE)), PROFILE)(np.linspace(0, len(PROFILE) - 1, RINGS)).T[:, :, None]
    angles = np.linspace(0, 2 * np.pi, SIDES, endpoint=False)
    points = np.stack(np.broadcast_arrays(radii * np.sin(angles), heights, radii * np.cos(angles)), axis=-1)
    numbers = 1 + np.arange(RINGS * SIDES).reshape(RINGS, SIDES)
    beside = np.roll(numbers, -1, axis=1)
    quads = np.stack([numbers[:-1], beside[:-1], beside[1:], numbers[1:]], axis=-1)
    with (FOLDER / "urn.obj").open("w") as file:
        np.savetxt(file, points.reshape(-1, 3), "v %.5f %.5f %.5f")
        np.savetxt(file, quads.reshape(-1, 4), "f %d %d %d %d")


def synth(*words):
    subprocess.run([sys.executable, "-m", "polykiln", "synth", *map(str, words)], check=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    urn()
    synth("noise", "cracked_mud", "-o", FOLDER / "mud")
    synth("wang", FOLDER / "mud", "-o", FOLDER)
