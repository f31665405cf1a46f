"""Rotations as users state them."""

import math

import numpy as np

from polykiln.core.arrays import F64_2D


def rotation_from_degrees(angles: tuple[float, float, float]) -> F64_2D:
    """About X, then Y, then Z."""
    matrix = np.eye(4)
    for axis, angle in enumerate(angles):
        # Rounded, so that right angles swap coordinates exactly.
        cosine, sine = round(math.cos(math.radians(angle)), 15), round(math.sin(math.radians(angle)), 15)
        turn = np.eye(4)
        plane = [(axis + 1) % 3, (axis + 2) % 3]
        turn[np.ix_(plane, plane)] = [[cosine, -sine], [sine, cosine]]
        matrix = turn @ matrix
    return matrix
