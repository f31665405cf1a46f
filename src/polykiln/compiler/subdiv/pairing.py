"""Joins triangles into quads, the squarest first, and gives the cage its creases."""

import math

import numpy as np

from polykiln.compiler.subdiv.edges import CORNER, Net
from polykiln.compiler.unwrap.groups import disjoint_pairs
from polykiln.core.arrays import BOOL_1D, Array
from polykiln.core.mesh import INFINITELY_SHARP, Attribute, Creases, Mesh, PolyMesh, Rules
from polykiln.geometry.polygons import face_starts_of
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.topology import turned

# A wider corner makes the limit surface fold beside it.
_WIDEST_CORNER = math.radians(160)
_LEAST_FLATNESS = math.cos(math.radians(75))
# A line that turns by more keeps its corner.
CORNER_COSINE = math.cos(math.radians(50))
_REPAIRS = 4
# Against a quad's fault, which is the mean square of its corners' departures from a right angle, in radians.
_FOLD_FAULT, _FILE_ORDER_WORTH = 0.5, 1.0


def quad_cage(net: Net, dressed: Mesh | None = None) -> PolyMesh:
    """`dressed` is the same mesh with UVs, colours and materials, which are kept. No quad then spans a seam."""
    is_joinable, edges = ~net.is_line, np.arange(len(net.twins))
    varying = [each for each in (*dressed.uv_sets, dressed.colors) if each] if dressed else []
    for attribute in varying:
        values = attribute.values[attribute.rows(net.faces).reshape(-1)]
        agrees = (values == values[turned(net.twins, 1)]).all(axis=1)
        is_joinable &= agrees & agrees[net.twins]
    if dressed:
        is_joinable &= dressed.material_ids[edges // 3] == dressed.material_ids[net.twins // 3]
    diagonals = _diagonals(net, is_joinable, follows_file=dressed is not None)

    twins = net.twins[diagonals]
    quads = np.column_stack([turned(diagonals, 1), turned(diagonals, 2), turned(twins, 1), turned(twins, 2)])
    alone = np.setdiff1d(np.arange(len(net.faces)), np.r_[diagonals, twins] // 3)
    table = np.vstack([quads, np.column_stack([edges.reshape(-1, 3)[alone], np.full(len(alone), -1)])])
    table = table[np.argsort(table[:, 0])]
    picked, firsts = table[table >= 0], table[:, 0] // 3

    def carried(attribute: Attribute) -> Attribute:
        indices = attribute.indices
        return attribute if indices is None else Attribute(attribute.values, indices.reshape(-1)[picked])

    pinned = np.flatnonzero(net.ranks(CORNER_COSINE) == CORNER).astype(np.int32)
    creases = net.edges[net.is_line[net.edges] & (net.twins[net.edges] >= 0)]
    sharp = np.column_stack([net.tails[creases], net.heads[creases]])
    sharpness = (np.full(len(each), INFINITELY_SHARP, np.float32) for each in (sharp, pinned))
    return PolyMesh(
        positions=net.positions,
        corners=net.tails[picked],
        face_starts=face_starts_of((table >= 0).sum(axis=1)),
        group_ids=net.parts[firsts],
        material_ids=dressed.material_ids[firsts] if dressed else None,
        uv_sets=tuple(map(carried, dressed.uv_sets)) if dressed else (),
        colors=dressed.colors and carried(dressed.colors) if dressed else None,
        creases=Creases(sharp, next(sharpness), pinned, next(sharpness)) if len(sharp) + len(pinned) else None,
        rules=Rules(),
    )


def _diagonals(net: Net, is_joinable: BOOL_1D, *, follows_file: bool) -> Array:
    edges = net.edges[is_joinable[net.edges]]
    twins, angles, facing = net.twins[edges], net.angles, unit_rows(net.area_normals)
    ends = angles[edges] + angles[turned(twins, 1)], angles[turned(edges, 1)] + angles[twins]
    corners = np.stack([*ends, angles[turned(edges, 2)], angles[turned(twins, 2)]])
    flatness = np.vecdot(facing[edges // 3], facing[twins // 3])
    faults = ((corners - np.pi / 2) ** 2).mean(axis=0) + _FOLD_FAULT * (1 - flatness)
    if follows_file:  # exporters write the halves of a quad one after the other
        faults -= _FILE_ORDER_WORTH * (np.abs(edges // 3 - twins // 3) == 1)
    is_sound = (corners.max(axis=0) < _WIDEST_CORNER) & (flatness > _LEAST_FLATNESS)
    edges, faults = edges[is_sound], faults[is_sound]
    chosen = edges[disjoint_pairs(edges // 3, net.twins[edges] // 3, -faults, len(net.faces))]
    of_half_edges = np.full(len(net.twins), np.inf)
    of_half_edges[edges] = of_half_edges[net.twins[edges]] = faults
    for _ in range(_REPAIRS):
        chosen = _with_strays_joined(net, chosen, of_half_edges)
    return _without_doublets(net, chosen)


def _with_strays_joined(net: Net, chosen: Array, faults: Array) -> Array:
    """A quad between two lone triangles parts, and each half joins one of them."""
    is_alone = np.ones(len(net.faces), np.bool_)
    is_alone[np.r_[chosen, net.twins[chosen]] // 3] = False
    offers = np.where(is_alone[net.twins // 3], faults, np.inf).reshape(-1, 3)
    best = 3 * np.arange(len(offers)) + offers.argmin(axis=1)
    first, second = best[chosen // 3], best[net.twins[chosen] // 3]
    costs, strays = offers.flat[first] + offers.flat[second], net.twins[np.stack([first, second])] // 3
    tried = np.flatnonzero(np.isfinite(costs) & (strays[0] != strays[1]))
    parted = tried[disjoint_pairs(strays[0, tried], strays[1, tried], -costs[tried], len(net.faces))]
    return np.concatenate([np.delete(chosen, parted), first[parted], second[parted]])


def _without_doublets(net: Net, chosen: Array) -> Array:
    """A vertex inside the surface needs three edges to have a tangent plane."""
    ends, count = np.stack([net.tails[chosen], net.heads[chosen]]), len(net.positions)
    is_starved = net.valences - np.bincount(ends.reshape(-1), minlength=count) < 3
    is_starved[net.tails[net.twins < 0]] = False
    kept: Array = chosen[~is_starved[ends].any(axis=0)]
    return kept
