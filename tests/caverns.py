"""Small terrains with caves, and a count of edges that shares no code with them."""

import functools
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from terrains import terrain_of

from polykiln.compiler.terrain.caves.carving import carve_caves
from polykiln.geometry.terrain.surface import Surface
from polykiln.pipeline.terrain.cave_tables import CaveTable, hollows_of

TUNNEL = CaveTable(points=((290.0, 300.0), (325.0, 306.0)), radius=3.0, voxel=1.0)
ARCH = CaveTable(points=((100.0, 90.0), (104.0, 108.0)), radius=2.0, op="add", voxel=1.0)


def hillside(cell_size=(5.0, 4.0), side=500, height=None):
    """Unless it is of one height, it rises along X, most steeply at 300 m."""
    z, x = np.mgrid[: int(side / cell_size[1]) + 1, : int(side / cell_size[0]) + 1] * np.reshape(
        cell_size[::-1], (2, 1, 1)
    )
    heights = 100 + 20 * np.tanh((x - 300) / 35) + 3 * np.sin(z / 23) * np.cos(x / 31)
    return terrain_of(np.float32(heights if height is None else 0 * x + height), cell_size)


def carved(terrain, hollows):
    return replace(terrain, caves=carve_caves(Surface(terrain), terrain.grid, hollows, 0))


def with_caves(*tables, cell_size=(5.0, 4.0)):
    return _with_caves(tables, cell_size)


@functools.cache
def _with_caves(tables, cell_size):
    return carved(hillside(cell_size), hollows_of(tables))


def open_edges_of(triangles):
    """Asserts that they are manifold and wound alike. Returns each edge that no triangle runs back along."""
    starts, ends = triangles.astype(np.int64).ravel(), np.roll(triangles, -1, axis=1).astype(np.int64).ravel()
    assert (starts != ends).all()
    keys, order = np.unique(starts << 32 | ends, return_index=True)
    assert len(keys) == len(starts), "two triangles run the same way along an edge"
    places = np.searchsorted(keys, ends << 32 | starts) % len(keys)
    is_closed = keys[places] == ends << 32 | starts
    # Across each edge, the two corners at its start are joined. A manifold vertex's corners then make one fan.
    corners, twins = np.flatnonzero(is_closed), order[places[is_closed]]
    joins = sparse.coo_array((np.ones(len(twins)), (corners, twins - twins % 3 + (twins + 1) % 3)), (len(starts),) * 2)
    assert connected_components(joins, directed=False)[0] == len(np.unique(starts)), "a vertex has two fans"
    return np.column_stack([starts, ends])[~is_closed]
