"""Writes an island's heights and a beacon into the folder `sources` beside it."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

FOLDER = Path(__file__).parent / "sources"
SIDE = 513


def lumps(random, width):
    field = gaussian_filter(random.normal(size=(SIDE, SIDE)), width, mode="wrap")
    return field / field.std()


def island():
    """In centimetres, from 30 m under the sea. It has a beach to the west, and a rocky head to the north-east."""
    random, (z, x) = np.random.default_rng(3), np.mgrid[:SIDE, :SIDE] - SIDE // 2
    inland = 95 - np.hypot(x, 0.8 * z) + 11 * lumps(random, 22) + 1.2 * lumps(random, 6)
    shelf = 0.055 * inland - 0.0009 * np.minimum(inland + 45, 0) ** 2
    head = np.exp(-((np.hypot(x - 25, z + 75) / 48) ** 3)) * (24 + 3 * lumps(random, 7) + 0.7 * lumps(random, 2))
    return np.uint16(100 * (30 + shelf + head).clip(0))


def beacon():
    """A banded tower on a plinth, turned about Y."""
    profile = [(2.6, -9), (2.6, 1.8), (1.5, 2), (1.35, 4.5), (1.2, 7), (1.05, 9.5), (1.6, 10), (1.6, 10.2), (0.7, 10.2)]
    profile += [(0.7, 11.5), (1, 11.5), (0.01, 12.5)]
    paints = ["stone", "stone", "red", "white", "red", "white", "white", "white", "dark", "red", "red"]
    turns, lines = np.linspace(0, 2 * np.pi, 32, endpoint=False), ["mtllib beacon.mtl"]
    lines += [f"v {radius * np.sin(at):.4f} {y} {radius * np.cos(at):.4f}" for radius, y in profile for at in turns]
    for ring, paint in enumerate(paints):
        pairs = (32 * ring + 1 + np.array([at, (at + 1) % 32]) for at in range(32))
        lines += [f"usemtl {paint}", *(f"f {one} {other} {other + 32} {one + 32}" for one, other in pairs)]
    colors = {"stone": "0.3 0.29 0.26", "red": "0.6 0.05 0.03", "white": "0.85 0.85 0.8", "dark": "0.03 0.04 0.05"}
    (FOLDER / "beacon.obj").write_text("\n".join(lines) + "\n")
    (FOLDER / "beacon.mtl").write_text("".join(f"newmtl {name}\nKd {color}\n" for name, color in colors.items()))


FOLDER.mkdir(exist_ok=True)
Image.fromarray(island()).save(FOLDER / "island.png")
beacon()
