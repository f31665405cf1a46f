"""Heaps of boxes, which edge collapses cannot reduce, in the working frame."""

import numpy as np
from scipy.spatial.transform import Rotation
from shapes import box, mesh_of


def boxes_at(centers, rotations=None, sizes=1.0):
    unit = box(size=(1, 1, 1))
    corners = unit.positions * np.broadcast_to(sizes, np.shape(centers))[:, None]
    if rotations is not None:
        corners = corners @ rotations.as_matrix().transpose(0, 2, 1)
    points = (corners + np.asarray(centers)[:, None]).reshape(-1, 3)
    points = (points - (points.min(0) + points.max(0)) / 2) / np.linalg.norm(np.ptp(points, axis=0))
    return mesh_of(points, (unit.faces + 8 * np.arange(len(centers))[:, None, None]).reshape(-1, 3))


def stack(shape=(20, 10, 10), spacing=1.0):
    return boxes_at(np.indices(shape).reshape(3, -1).T * spacing)


def pile(count=2000, density=1.0):
    """A cone of boxes, turned at random, with this much of their volume in each unit of its own."""
    random = np.random.default_rng(0)
    radius = (3 * count / density / np.pi) ** (1 / 3)
    below_top, turn = radius * random.random(count) ** (1 / 3), random.random(count) * 2 * np.pi
    out = below_top * np.sqrt(random.random(count))
    centers = np.column_stack([out * np.cos(turn), -below_top, out * np.sin(turn)])
    return boxes_at(centers, Rotation.random(count, rng=random))
