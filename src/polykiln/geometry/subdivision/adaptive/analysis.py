"""From a cage to its plans."""

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, Array
from polykiln.core.mesh import INFINITELY_SHARP, PolyMesh, Rules
from polykiln.core.plans import KIND_BITS, NODE, SPLINE, Plans
from polykiln.geometry.subdivision.adaptive.fans import Fans, fans_of
from polykiln.geometry.subdivision.adaptive.kinds import find_kinds
from polykiln.geometry.subdivision.adaptive.limits import check_weight_count
from polykiln.geometry.subdivision.adaptive.neighbourhoods import Cells, describe, rings_of
from polykiln.geometry.subdivision.adaptive.splines import grids_of
from polykiln.geometry.subdivision.adaptive.trees import Trees, distinct_rows, grow_trees
from polykiln.geometry.subdivision.faces import number_faces
from polykiln.geometry.subdivision.step import Step
from polykiln.geometry.subdivision.topology import topology_of
from polykiln.geometry.subdivision.uvs import uv_cage

# How far a cap may be from the limit at the same coordinates, in diagonals of the cage.
TOLERANCE = 2.5e-5
# A cap's worst point lies between its samples.
_SAMPLED_SHARE = 0.9


def analyse(mesh: PolyMesh) -> Plans:
    """Raises `TooCostly` past a limit."""
    topology, numbering = topology_of(mesh), number_faces(mesh)
    fans, drawn = fans_of(topology), np.flatnonzero(~topology.is_hole[numbering.polygons])
    origins, turns, cells = _least_turned(fans, (topology.face_starts[numbering.polygons] + numbering.corners)[drawn])
    irregular, regular = np.flatnonzero(~cells.is_spline), np.flatnonzero(cells.is_spline)
    keys, firsts, tree_plans = np.unique(cells.keys[irregular], return_index=True, return_inverse=True)
    sizes = cells.ring_sizes[irregular]
    check_weight_count((25 + 16) * int(sizes[firsts].sum()))
    rings = rings_of(fans, origins[irregular], sizes)
    trees = _no_trees()
    if len(keys):
        models = origins[irregular[firsts]]
        kinds = find_kinds(topology, models, keys, sizes[firsts], rings_of(fans, models, sizes[firsts]))
        positions = _by_plan(_at_unit_size(mesh), rings, sizes, tree_plans)
        trees = grow_trees(kinds, np.bincount(tree_plans), positions, _SAMPLED_SHARE * TOLERANCE)
    sharpness, spline_plans = distinct_rows(cells.sharpness[regular])
    grids = grids_of(fans, origins[regular])
    grids = np.where(grids < 0, grids[:, 5:6], grids)

    def by_face(of_trees: Array, of_splines: Array, of_holes: int = 0) -> Array:
        values = np.full(numbering.count, of_holes, np.int32)
        values[drawn[irregular]], values[drawn[regular]] = of_trees, of_splines
        return values

    def by_plan(of_trees: Array, of_splines: Array | int) -> Array:
        return np.concatenate([of_trees, np.broadcast_to(of_splines, len(sharpness))]).astype(np.int32)

    spline_codes = (len(trees.sharpness) + np.arange(len(sharpness))) << KIND_BITS | SPLINE
    return Plans(
        face_plans=by_face(tree_plans, len(keys) + spline_plans, -1),
        turns=by_face(turns[irregular], turns[regular]),
        ring_starts=by_face(np.cumsum(sizes) - sizes, len(rings) + 16 * np.arange(len(regular))),
        rings=np.concatenate([rings, grids.ravel()]),
        roots=by_plan(np.arange(len(keys)) << KIND_BITS | NODE, spline_codes),
        ring_sizes=by_plan(sizes[firsts], 16),
        support_counts=by_plan(trees.support_counts, 0),
        weight_starts=by_plan(trees.weight_starts, 0),
        weights=trees.weights,
        nodes=trees.nodes,
        sharpness=np.concatenate([trees.sharpness, sharpness]),
    )


def analyse_uvs(mesh: PolyMesh) -> tuple[Plans, F32_2D]:
    """The plans of the first UV set, with the same faces, and the points that their rings name."""
    cage = uv_cage(mesh)
    if (cage.rules or Rules()).scheme == "bilinear":
        return _bilinear(cage)
    return analyse(cage), np.ascontiguousarray(cage.positions[:, :2])


def _bilinear(cage: PolyMesh) -> tuple[Plans, F32_2D]:
    """Each face is a spline with four sharp sides. Polygons that are not quads add their middles, and their edges'."""
    topology, numbering = topology_of(cage), number_faces(cage)
    origins = topology.face_starts[numbering.polygons] + numbering.corners
    is_quad, step = topology.face_sizes[numbering.polygons] == 4, Step(topology)
    values = cage.positions[:, :2]
    middles = np.add.reduceat(values[topology.corners], topology.face_starts[:-1]) / topology.face_sizes[:, None]
    points = np.concatenate([values, values[topology.edges].mean(axis=1), middles], dtype=np.float32)
    corners = step.corners.reshape(-1, 4)[origins]
    corners[is_quad] = topology.corners[origins[is_quad, None] + np.arange(4)]
    used, corners = np.unique(corners, return_inverse=True)
    rings = corners.reshape(-1, 4)[:, [0, 0, 1, 1, 0, 0, 1, 1, 3, 3, 2, 2, 3, 3, 2, 2]]
    plans = Plans(
        face_plans=-topology.is_hole[numbering.polygons].astype(np.int32),
        turns=np.zeros(numbering.count, np.int32),
        ring_starts=16 * np.arange(numbering.count, dtype=np.int32),
        rings=rings.astype(np.int32).ravel(),
        roots=np.array([SPLINE], np.int32),
        ring_sizes=np.array([16], np.int32),
        support_counts=np.zeros(1, np.int32),
        weight_starts=np.zeros(1, np.int32),
        weights=np.zeros(0, np.float32),
        nodes=np.zeros((0, 5), np.int32),
        sharpness=np.full((1, 4), INFINITELY_SHARP, np.float32),
    )
    return plans, points[used]


def _least_turned(fans: Fans, origins: Array) -> tuple[Array, Array, Cells]:
    """Of a quad's four origins, that with the least key stands for it, so that turned copies share a plan."""
    cells, turns = describe(fans, origins), np.zeros(len(origins), np.int32)
    quads = np.flatnonzero((fans.sides[origins] == 4) & (~cells.is_spline | cells.sharpness.any(axis=1)))
    for turn in range(1, 4):
        turned = describe(fans, origins[quads] + turn)
        is_less = turned.keys < cells.keys[quads]
        turns[quads[is_less]] = turn
        for kept, other in zip(cells, turned, strict=True):
            kept[quads[is_less]] = other[is_less]
    return origins + turns, turns, cells


def _at_unit_size(mesh: PolyMesh) -> F32_2D:
    """Vertices that no face uses, or that are not finite, do not count."""
    points = mesh.positions.astype(np.float64)
    is_finite = np.isfinite(points).min(axis=1)
    counted = points[is_finite & (np.bincount(mesh.corners, minlength=len(points)) > 0)]
    if not len(counted) or not (diagonal := np.linalg.norm(np.ptp(counted, axis=0))):
        return np.zeros((len(points), 3), np.float32)
    return (
        np.where(is_finite[:, None], (points - counted.mean(axis=0)) / diagonal, np.nan).clip(-1, 1).astype(np.float32)
    )


def _by_plan(positions: F32_2D, rings: Array, sizes: Array, plans: Array) -> F32_1D:
    """The rings' positions, in the order of plans, then slots, then faces."""
    slots = np.arange(len(rings)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return positions[rings[np.argsort(np.repeat(plans, sizes) << 32 | slots, kind="stable")]].ravel()


def _no_trees() -> Trees:
    none = np.zeros(0, np.int32)
    return Trees(none, none, np.zeros(0, np.float32), none.reshape(0, 5), np.zeros((0, 4), np.float32))
