"""Sculpted walls: unit squares in the XY plane that face +Z, as positions, faces and colours."""

import numpy as np
import trimesh


def grid_faces(cells):
    numbers = np.arange((cells + 1) ** 2).reshape(cells + 1, -1)
    a, b, c, d = numbers[:-1, :-1], numbers[:-1, 1:], numbers[1:, 1:], numbers[1:, :-1]
    return np.dstack([a, b, c, a, c, d]).reshape(-1, 3)


def waves(x, y, *, tiles, seed=0, count=40, finest=9):
    """Smooth noise of about unit size, with a period of 1 if it `tiles`."""
    random = np.random.default_rng(seed)
    frequencies = random.uniform(-finest, finest, (count, 2))
    total = 0
    for (across, up), phase in zip(frequencies.round() if tiles else frequencies, random.random(count), strict=True):
        total += np.sin(2 * np.pi * (across * x + up * y + phase)) / max(np.hypot(across, up), 2)
    return total


def rock_height(x, y, *, tiles):
    return 0.012 * waves(x, y, tiles=tiles)


def rock(cells, *, tiles):
    y, x = np.indices((cells + 1, cells + 1)).reshape(2, -1) / cells
    shade = 0.5 + 0.15 * waves(x, y, tiles=tiles, seed=1) + (0 if tiles else 0.2 * (x - y))
    return np.c_[x, y, rock_height(x, y, tiles=tiles)], grid_faces(cells), shade[:, None] * [1, 0.9, 0.8]


def bricks(cells, *, across=4.37, courses=9.3):
    """Each of its own depth and colour. They repeat every `2 / courses` up, and every `1 / across` along."""
    y, x = np.indices((cells + 1, cells + 1)).reshape(2, -1) / cells
    course, up = np.divmod(y * courses, 1)
    column, along = np.divmod(x * across + course % 2 / 2, 1)
    inside = np.minimum(np.minimum(along, 1 - along) / across, np.minimum(up, 1 - up) / courses)
    face = np.clip((inside - 0.005) / 0.012, 0, 1)
    face = face**2 * (3 - 2 * face)
    own = np.random.default_rng(0).random((64, 64, 2))[course.astype(int), column.astype(int)]
    depth = face * (0.012 + 0.006 * own[:, 0]) + 0.002 * waves(x, y, tiles=False, finest=30)
    red = np.array([0.7, 0.3, 0.2]) * (0.7 + 0.4 * own[:, 1:])
    return np.c_[x, y, depth], grid_faces(cells), red * face[:, None] + 0.65 * (1 - face[:, None])


def ledges(cells, *, tiles):
    """Three ridges that lean so far that they overhang."""
    positions, faces, colors = rock(cells, tiles=tiles)
    x, y, z = positions.T
    ridge = np.sin(np.pi * (3 * y + 0.15 * np.sin(2 * np.pi * x) * np.sin(np.pi * y))) ** 8
    return np.c_[x, y - 0.075 * ridge, 0.4 * z + 0.06 * ridge], faces, colors


def ragged(positions, faces, colors):
    x, y, _ = positions[faces].mean(axis=1).T
    margin = 0.04 + 0.03 * waves(x, y, tiles=False, seed=2)
    return positions, faces[np.minimum(np.minimum(x, 1 - x), np.minimum(y, 1 - y)) > margin], colors


def slab(positions, faces, colors, depth=0.15):
    """Closed by a flat back."""
    count, edges = len(positions), trimesh.geometry.faces_to_edges(faces)
    a, b = edges[trimesh.grouping.group_rows(np.sort(edges), require_count=1)].T
    sides = np.r_[np.c_[b, a, a + count], np.c_[b, a + count, b + count]]
    back = np.c_[positions[:, :2], np.full(count, -depth)]
    return np.r_[positions, back], np.r_[faces, sides, faces[:, ::-1] + count], np.r_[colors, colors]


def save_wall(path, positions, faces, colors, turn=None):
    pixels = np.rint(colors.clip(0, 1) * 255).astype(np.uint8)
    positions = positions if turn is None else turn.apply(positions)
    trimesh.Trimesh(positions, faces, vertex_colors=pixels, process=False).export(path)
    return path
