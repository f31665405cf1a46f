"""Where a cave's vertices lie, and what the field says of them there. At every level they are on its true surface."""

import functools
from collections.abc import Callable

import numpy as np

from polykiln.compiler.terrain.caves.cells import edges_of
from polykiln.compiler.terrain.caves.rock import Rock
from polykiln.compiler.terrain.caves.sites import LEAST_VOXEL_STEPS
from polykiln.core.arrays import F64_2D, I32_2D, I64_1D, Array
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.sampling import unit_rows

# In the finest voxels: vertices keep this far from the samples, so that no two of them coincide.
_CLEARANCE = 1 / LEAST_VOXEL_STEPS
_SECANT_STEPS = 2
_PER_TASK = 8192
_TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
# In the finest voxels: where the surface is so far from the ground's, it starts to be a wall, and is wholly one.
_WALL_SPAN = 0.1, 0.8


def places_of(rock: Rock, names: I64_1D, triangles: I32_2D) -> F64_2D:
    """A hub is the first corner of its triangles, and lies amid the others."""
    places, is_hub = np.zeros((len(names), 3)), names < 0
    places[~is_hub] = _in_parts(functools.partial(_crossings, rock), names[~is_hub])
    hubs, spokes = triangles[is_hub[triangles[:, 0]], :2].T
    np.add.at(places, hubs, places[spokes] / np.bincount(hubs)[hubs, None])
    return places


def normals_at(rock: Rock, places: F64_2D) -> F64_2D:
    def normals(some: Array) -> Array:
        # Half a voxel apart, they miss what the triangles are too large to show.
        values = rock.values(*np.moveaxis(some[:, None] + 0.35 * _TETRAHEDRON, -1, 0), is_straightened=False)
        return unit_rows((values[:, :, None] * _TETRAHEDRON).sum(axis=1) / rock.voxel + [0, 1e-9, 0])

    return _in_parts(normals, places)


def wall_shares(rock: Rock, places: F64_2D, normals: F64_2D) -> Array:
    grounds = _in_parts(lambda some: rock.ground(some[:, 0], some[:, 2]), places)
    apart = np.abs(rock.metres(places)[:, 1] - grounds) / rock.voxel[1]
    # On a cliff, a little to one side is far up or down.
    return np.asarray(np.interp(apart * np.where(normals[:, 1] > 0, normals[:, 1].clip(0.3), 1), _WALL_SPAN, (0, 1)))


def _in_parts(function: Callable[[Array], Array], rows: Array) -> Array:
    return np.concatenate(parallel_map(lambda span: function(rows[slice(*span)]), ranges(len(rows), _PER_TASK)))


def _crossings(rock: Rock, names: I64_1D) -> F64_2D:
    """Each edge is halved down to the finest voxel, and then cut by secants."""
    starts, ends = edges_of(names)
    lengths = (ends - starts).max(axis=1)
    directions, every = (ends - starts) / lengths[:, None], np.arange(len(names))
    bounds = np.array([np.zeros(len(names)), lengths])
    values = np.array([rock.values_at(starts), rock.values_at(ends)])

    def narrow(chosen: Array, ways: Array) -> None:
        found = rock.values_at(starts[chosen] + directions[chosen] * ways[:, None])
        end = ((found < 0) != (values[0, chosen] < 0)).astype(np.intp)
        bounds[end, chosen], values[end, chosen] = ways, found

    def secants() -> Array:
        return np.asarray(bounds[0] + (bounds[1] - bounds[0]) * values[0] / (values[0] - values[1]))

    while len(long := np.flatnonzero(bounds[1] - bounds[0] > 1)):
        narrow(long, bounds[:, long].mean(axis=0))
    for _ in range(_SECANT_STEPS):
        narrow(every, secants())
    return np.asarray(starts + directions * secants().clip(_CLEARANCE, lengths - _CLEARANCE)[:, None])
