"""Creases that cost more than they give. Each is measured by analysing the cage again with the fix made."""

from collections.abc import Iterator

import numpy as np

from polykiln.core.arrays import F32_1D, Array
from polykiln.core.mesh import INFINITELY_SHARP, Rules
from polykiln.geometry.edge_keys import edge_keys
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.subdivision.adaptive import TooCostly
from polykiln.geometry.subdivision.topology import Topology
from polykiln.geometry.union_find import lowest_connected
from polykiln.inspection.doctor.cages_cost import CageCost, Waste, counted

# From here a crease is rounded over less than a 64th of its faces' width.
_AS_GOOD_AS_INFINITE = 6.0
_FLAT_COSINE = np.cos(np.radians(1.0))
# In diagonals: a fifth of a pixel, on a model that fills a 1080p frame.
_UNSEEN_MOVE = 1e-4
# Shares of a pose's work that a fix must save. Evening a crease out changes a shape that may be meant.
_WORTH_SHARPENING, _WORTH_EVENING = 0.1, 0.25


def check_creases(cost: CageCost) -> Iterator[Waste]:
    if cost.mesh.creases is not None:
        chains = _chains(cost.topology)
        yield from filter(None, (_check_flat(cost, chains), _check_too_sharp(cost), _check_uneven(cost, chains)))


def border_crease_count(cost: CageCost) -> int:
    """Those that change nothing. Under the rule "none", infinite sharpness is what keeps a border's faces."""
    creases, topology = cost.mesh.creases, cost.topology
    if creases is None:
        return 0
    is_idle = creases.edge_sharpness > 0
    if (cost.mesh.rules or Rules()).boundary == "none":
        is_idle &= creases.edge_sharpness < INFINITELY_SHARP
    borders = edge_keys(*topology.edges[topology.edge_face_counts == 1].T)
    return int(np.isin(borders, edge_keys(*creases.edges[is_idle].T)).sum())


def _chains(topology: Topology) -> Array:
    """For each edge, a number that it shares with the rest of its crease, from junction to junction."""
    sharp = np.flatnonzero(topology.edge_sharpness > 0).astype(np.int32)
    ends = topology.edges[sharp].ravel()
    passing = np.flatnonzero(np.bincount(ends)[ends] == 2)
    links = sharp[passing[np.argsort(ends[passing], kind="stable")] // 2].reshape(-1, 2)
    return lowest_connected(links, topology.edge_count)


def _check_flat(cost: CageCost, chains: Array) -> Waste | None:
    """Only whole creases count, since one that is cut short ends in a dart."""
    topology = cost.topology
    is_flat = _is_flat(cost) & (topology.edge_sharpness > 0) & ~isinstance(cost.plans, TooCostly)
    for _ in range(2):
        is_flat &= ~np.isin(chains, chains[~is_flat])
        if not is_flat.any():
            break
        sharpness = np.where(is_flat, np.float32(0), topology.edge_sharpness)
        fixed = cost.with_sharpness(sharpness, topology.vertex_sharpness, is_chaikin=topology.is_chaikin)
        polygons = cost.polygons_at(topology.edges[is_flat])
        has_moved = cost.moves_to(fixed, polygons) > _UNSEEN_MOVE
        if not has_moved.any() and len(polygons) and not isinstance(fixed.plans, TooCostly):
            saving = _saving(cost, fixed)
            costs = f"They take {saving:.0%} of the work of each pose, and" if saving >= 0.005 else "They"
            fault = (
                f"Creases lie on {counted(is_flat.sum(), 'edge', 'edges')} of flat regions, where they shape nothing. "
                f"{costs} make each point of {counted(len(polygons), 'face', 'faces')} slower to find."
            )
            worst = polygons[(cost.work - fixed.work)[polygons].argmax()]
            return Waste("cage-crease-flat", fault, is_flat.sum(), "edges", "Remove those creases.", polygons, worst)
        is_flat &= ~np.isin(topology.edges, topology.corners[has_moved[topology.corner_faces]]).any(axis=1)
    return None


def _is_flat(cost: CageCost) -> Array:
    """For each edge: its two faces lie in one plane. One between two materials keeps their border straight."""
    topology, points = cost.topology, cost.mesh.positions.astype(np.float64)
    edges, faces = topology.corner_edges, topology.corner_faces
    offsets = (points[topology.corners] - points[topology.corners[topology.face_starts[faces]]]) / np.ptp(points)
    normals = np.add.reduceat(np.cross(offsets, offsets[topology.next_corners]), topology.face_starts[:-1])
    some = np.zeros(topology.edge_count, np.int32)
    some[edges] = faces
    is_apart = np.vecdot(*unit_rows(normals)[np.stack([faces, some[edges]])]) < _FLAT_COSINE
    if cost.mesh.material_ids is not None:
        is_apart |= cost.mesh.material_ids[faces] != cost.mesh.material_ids[some[edges]]
    is_flat: Array = (topology.edge_face_counts == 2) & (np.bincount(edges, is_apart) == 0)
    return is_flat


def _check_too_sharp(cost: CageCost) -> Waste | None:
    topology = cost.topology
    stated = topology.edge_sharpness, topology.vertex_sharpness
    of_edges, of_vertices = (np.where(each >= _AS_GOOD_AS_INFINITE, INFINITELY_SHARP, each) for each in stated)
    edges, vertices = of_edges != stated[0], of_vertices != stated[1]
    counts = [counted(edges.sum(), "edge", "edges")] * int(edges.any())
    counts += [counted(vertices.sum(), "corner", "corners")] * int(vertices.any())
    fault = f"Sharpness is {_AS_GOOD_AS_INFINITE:g} or more on {' and '.join(counts)}, which looks infinite but is not."
    fix = "Set it to 10, which is infinitely sharp and needs no refinement."
    return _if_worth(cost, of_edges, of_vertices, edges, _WORTH_SHARPENING, ("cage-crease-too-sharp", fault, fix))


def _check_uneven(cost: CageCost, chains: Array) -> Waste | None:
    topology, sharpness = cost.topology, cost.topology.edge_sharpness
    is_soft = (sharpness > 0) & (sharpness < INFINITELY_SHARP)
    means = np.bincount(chains, sharpness * is_soft) / np.bincount(chains, is_soft).clip(1)
    varies = is_soft & np.isin(chains, chains[is_soft & (np.abs(sharpness - means[chains]) > 1e-4)])
    fault = f"Sharpness varies along creases, on {counted(varies.sum(), 'edge', 'edges')}."
    fix = "Give each crease one sharpness."
    evened = np.where(varies, means[chains], sharpness).astype(np.float32)
    if topology.is_chaikin:
        varies = is_soft
        fault = f"Chaikin's rule varies the sharpness along creases, on up to {counted(varies.sum(), 'edge', 'edges')}."
        fix = "Give each crease one sharpness, and use the normal crease method."
    words = "cage-crease-uneven", fault, fix
    return _if_worth(cost, evened, topology.vertex_sharpness, varies, _WORTH_EVENING, words, drops_chaikin=True)


def _if_worth(
    cost: CageCost,
    of_edges: F32_1D,
    of_vertices: F32_1D,
    changed_edges: Array,
    least_saving: float,
    words: tuple[str, str, str],
    *,
    drops_chaikin: bool = False,
) -> Waste | None:
    """`words` are the code, the fault and the fix."""
    topology, (code, fault, fix) = cost.topology, words
    changed = np.append(topology.edges[changed_edges], np.flatnonzero(of_vertices != topology.vertex_sharpness))
    polygons = cost.polygons_at(changed)
    if not len(polygons):
        return None
    fixed = cost.with_sharpness(of_edges, of_vertices, is_chaikin=topology.is_chaikin and not drops_chaikin)
    if (saving := _saving(cost, fixed)) < least_saving:
        return None
    if isinstance(cost.plans, TooCostly):
        fault += " That is what keeps it from being drawn adaptively."
    else:
        move = cost.moves_to(fixed, polygons).max()
        fault += (
            f" The fix saves {saving:.0%} of the work of each pose, and moves the surface by {move:.3%} of its size."
        )
    return Waste(
        code, fault, 100 * saving, "percent", fix, polygons, polygons[(cost.work - fixed.work)[polygons].argmax()]
    )


def _saving(cost: CageCost, fixed: CageCost) -> float:
    if isinstance(fixed.plans, TooCostly):
        return 0.0
    return 1.0 if isinstance(cost.plans, TooCostly) else float(1 - fixed.work.sum() / cost.work.sum())
