"""Writes the models and images that scene.toml names into the folder `sources` beside it."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

FOLDER = Path(__file__).parent / "sources"
SIDE = 256


def write_grid(name, points, color):
    """An OBJ of (rows, columns, 3) points, with UVs from corner to corner, in one colour."""
    rows, columns, _ = points.shape
    uvs = np.dstack(np.meshgrid(np.linspace(0, 1, columns), np.linspace(0, 1, rows)))
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].ravel()
    positions, vertices = np.unique(points.reshape(-1, 3).round(5), axis=0, return_inverse=True)
    lines = [f"mtllib {name}.mtl", f"usemtl {name}"]
    lines += ["v {:.5f} {:.5f} {:.5f}".format(*point) for point in positions]
    lines += ["vt {:.5f} {:.5f}".format(*uv) for uv in uvs.reshape(-1, 2)]
    for quad in first[:, None] + [0, 1, columns + 1, columns]:
        corners = {vertices.flat[at]: at for at in quad}  # three at a pole
        lines.append("f " + " ".join(f"{vertex + 1}/{uv + 1}" for vertex, uv in corners.items()))
    (FOLDER / f"{name}.obj").write_text("\n".join(lines) + "\n")
    (FOLDER / f"{name}.mtl").write_text(f"newmtl {name}\nKd {color}\n")


def urn():
    """So coarse that its smoothing shows."""
    radii = np.array([0, 0.17, 0.22, 0.33, 0.37, 0.29, 0.19, 0.18, 0.21, 0.15, 0])
    heights = np.array([0, 0.02, 0.12, 0.34, 0.56, 0.76, 0.88, 0.98, 1.08, 1.06, 0.9])
    turns = np.linspace(0, 2 * np.pi, 11)
    return np.dstack([np.outer(radii, np.sin(turns)), np.outer(heights, turns * 0 + 1), np.outer(radii, np.cos(turns))])


def floor():
    x, z = np.meshgrid(np.linspace(-2, 2, 9), np.linspace(2, -2, 9))
    return np.dstack([x, 0 * x, z])


def cobbles():
    """Heights that tile: each stone rises with its distance from the next."""
    cells = np.dstack(np.mgrid[:5, :5]).reshape(-1, 2)
    centers = (cells + np.random.default_rng(1).uniform(0.15, 0.85, cells.shape)) / 5
    distances, _ = KDTree(centers, boxsize=1).query(np.dstack(np.mgrid[:SIDE, :SIDE]) / SIDE, k=2)
    return np.uint16(65535 * (1 - np.exp(-24 * (distances[:, :, 1] - distances[:, :, 0]))))


def emblem():
    x, y = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    inside = np.maximum(0.04 - np.abs(radius - 0.9), 0.62 + 0.14 * np.cos(8 * angle) - radius)
    pixels = np.full((SIDE, SIDE, 4), (30, 80, 150, 0), np.uint8)
    pixels[:, :, 3] = 255 * np.clip(inside * SIDE / 2, 0, 1)
    return pixels


FOLDER.mkdir(exist_ok=True)
write_grid("urn", urn(), "0.62 0.24 0.11")
write_grid("floor", floor(), "0.5 0.47 0.42")
Image.fromarray(cobbles()).save(FOLDER / "cobbles.png")
Image.fromarray(emblem()).save(FOLDER / "emblem.png")
