"""Gives each vertex a square lattice in its tangent plane that agrees with its neighbours' (Jakob et al. 2015).

Directions are smoothed first, and then origins, each from the coarsest of a hierarchy of graphs down.
"""

from typing import NamedTuple

import numpy as np

from polykiln.compiler.subdiv.edges import CORNER, FREE, ON_LINE
from polykiln.compiler.subdiv.editing import Neighbours, neighbours_of
from polykiln.compiler.unwrap.groups import disjoint_pairs
from polykiln.core.arrays import F64_1D, F64_2D, I32_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.geometry.grouping import group_sums
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.vectors import Vector, add, add_scaled, cross, dot, load, normalize, scale, store, subtract

_SWEEPS = 12
# The hierarchy ends once a level joins less than this share of its vertices.
_LEAST_JOINED = 0.05


class Sites(NamedTuple):
    positions: F64_2D
    normals: F64_2D
    spacings: F64_1D
    ranks: I32_1D
    lines: F64_2D  # the direction of the crease or border that one lies on


def lattice_points(sites: Sites, first: Array, second: Array, areas: Array) -> F64_2D:
    """For each site, the nearest point of its lattice. `first` and `second` are the ends of the edges."""
    levels, parents = [(sites, neighbours_of(first, second, len(areas)))], []
    while len(first):
        agreement = np.vecdot(sites.normals[first], sites.normals[second])
        pairs = disjoint_pairs(first, second, (1 + agreement) / (areas[first] + areas[second]) ** 0.25, len(areas))
        if len(pairs) < _LEAST_JOINED * len(areas):
            break
        sites, areas, numbers = _joined(sites, areas, first[pairs], second[pairs])
        around = neighbours_of(numbers[first], numbers[second], len(areas))
        first, second = np.repeat(np.arange(len(areas)), np.diff(around.starts)), around.others
        first, second = first[first < second], second[first < second]
        levels.append((sites, neighbours_of(first, second, len(areas))))
        parents.append(numbers)

    parents.append(np.arange(len(areas)))
    directions = [np.cross(sites.normals, (0.48, 0.6, 0.64))]
    for (sites, around), numbers in zip(levels[::-1], parents[::-1], strict=True):
        directions.append(directions[-1][numbers])
        _smooth_directions(sites, around, directions[-1])
    origins = levels[-1][0].positions
    for (sites, around), numbers, own in zip(levels[::-1], parents[::-1], directions[1:], strict=True):
        origins = origins[numbers]
        _smooth_origins(sites, around, own, origins)
    return origins


def _joined(sites: Sites, areas: Array, first: Array, second: Array) -> tuple[Sites, Array, Array]:
    """A pair that holds a line or a corner stays on it."""
    swaps = sites.ranks[second] > sites.ranks[first]
    first, second = np.where(swaps, second, first), np.where(swaps, first, second)
    stays = np.ones(len(areas), np.bool_)
    stays[second] = False
    numbers = np.cumsum(stays) - 1
    numbers[second] = numbers[first]
    totals, ranks = np.bincount(numbers, areas), sites.ranks[stays]
    values = np.column_stack([sites.positions, sites.normals, sites.spacings]) * (areas / totals[numbers])[:, None]
    means = group_sums(numbers, values, len(totals))
    positions = np.where(ranks[:, None] == FREE, means[:, :3], sites.positions[stays])
    return Sites(positions, unit_rows(means[:, 3:6]), means[:, 6].copy(), ranks, sites.lines[stays]), totals, numbers


@inline
def _flattened(vector: Vector, normal: Vector) -> Vector:
    return add_scaled(vector, normal, -dot(vector, normal))


@inline
def _nearest_turn(direction: Vector, normal: Vector, wanted: Vector) -> Vector:
    across = cross(normal, direction)
    best = direction if abs(dot(direction, wanted)) >= abs(dot(across, wanted)) else across
    return scale(best, 1.0 if dot(best, wanted) >= 0.0 else -1.0)


@kernel
def _smooth_directions(sites: Sites, around: Neighbours, directions: F64_2D) -> None:
    """They are compared in space, and so turn towards the directions of curvature."""
    for sweep in range(_SWEEPS + 1):
        for site in range(len(directions)):
            normal = load(sites.normals, site)
            held = sites.ranks[site] == ON_LINE
            own = normalize(_flattened(load(sites.lines, site) if held else load(directions, site), normal))
            start = around.starts[site]
            for slot in range(start, start if held or sweep == 0 else around.starts[site + 1]):
                other = around.others[slot]
                theirs, their_normal = load(directions, other), load(sites.normals, other)
                across = cross(normal, own)
                straight, turned = _nearest_turn(theirs, their_normal, own), _nearest_turn(theirs, their_normal, across)
                if dot(turned, across) > dot(straight, own):
                    own, straight = across, turned
                own = normalize(_flattened(add_scaled(straight, own, slot - start), normal))
            store(directions, site, own)


@inline
def _nearest_point(sites: Sites, directions: F64_2D, site: int, origin: Vector, wanted: Vector) -> Vector:
    along, spacing, offset = load(directions, site), sites.spacings[site], subtract(wanted, origin)
    across = cross(load(sites.normals, site), along)
    point = add_scaled(origin, along, spacing * np.rint(dot(offset, along) / spacing))
    return add_scaled(point, across, spacing * np.rint(dot(offset, across) / spacing))


@kernel
def _smooth_origins(sites: Sites, around: Neighbours, directions: F64_2D, origins: F64_2D) -> None:
    for sweep in range(_SWEEPS + 1):
        for site in range(len(origins)):
            position, normal, own = load(sites.positions, site), load(sites.normals, site), load(origins, site)
            start = around.starts[site]
            for slot in range(start, start if sweep == 0 else around.starts[site + 1]):
                other = around.others[slot]
                middle = scale(add(position, load(sites.positions, other)), 0.5)
                own = _nearest_point(sites, directions, site, own, middle)
                theirs = _nearest_point(sites, directions, other, load(origins, other), own)
                own = add_scaled(own, subtract(theirs, own), 1.0 / (slot - start + 1))
            offset = _flattened(subtract(_nearest_point(sites, directions, site, own, position), position), normal)
            if sites.ranks[site] == ON_LINE:
                offset = scale(load(sites.lines, site), dot(offset, load(sites.lines, site)))
            store(origins, site, position if sites.ranks[site] == CORNER else add(position, offset))
