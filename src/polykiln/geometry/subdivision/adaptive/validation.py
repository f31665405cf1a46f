"""Checks of plans that come from a file, since neither kernels nor shaders check bounds."""

from dataclasses import fields

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import PolyMesh
from polykiln.core.plans import CAP, KIND_BITS, NODE, SPLINE, Plans
from polykiln.geometry.subdivision.adaptive.limits import MOST_DEPTH, MOST_RING, MOST_WEIGHT_BYTES
from polykiln.geometry.subdivision.faces import number_faces

_COLUMNS = {"nodes": (5,), "sharpness": (4,)}
_FLOATS = ("weights", "sharpness")


def check(plans: Plans, mesh: PolyMesh, point_count: int | None = None) -> None:
    """Raise unless the plans are safe to evaluate on this cage. Those of UVs need the count of their own points."""
    for field in fields(plans):
        table, columns = getattr(plans, field.name), _COLUMNS.get(field.name, ())
        _require(table.ndim > 0 and table.shape[1:] == columns, f"`{field.name}` has the wrong shape")
        _require(
            table.dtype == (np.float32 if field.name in _FLOATS else np.int32), f"`{field.name}` has the wrong type"
        )
    by_face, by_plan = (plans.face_plans, plans.turns, plans.ring_starts), (plans.support_counts, plans.weight_starts)
    _require({*map(len, by_face)} == {number_faces(mesh).count}, "they are for another number of faces")
    _require({*map(len, by_plan), len(plans.ring_sizes)} == {len(plans.roots)}, "their lists differ in length")
    _within(plans.face_plans, -1, len(plans.roots) - 1, "a face's plan")
    _within(plans.turns, 0, 3, "a face's turn")
    _within(plans.ring_sizes, 1, MOST_RING, "a ring's size")
    _within(plans.rings, 0, (len(mesh.positions) if point_count is None else point_count) - 1, "a ring's vertex")
    sizes = plans.ring_sizes.astype(np.int64)
    _within(plans.ring_starts, 0, len(plans.rings) - np.append(sizes, 0)[plans.face_plans], "a face's ring")
    _require(plans.weights.nbytes <= MOST_WEIGHT_BYTES, "they are too large")
    _within(plans.support_counts, 0, len(plans.weights), "a count of supports")
    _within(plans.weight_starts, 0, len(plans.weights) - sizes * plans.support_counts, "a plan's first weight")
    _require(np.isfinite(plans.weights).all(), "a weight is not a number")
    _within(plans.sharpness, 0, np.finfo(np.float32).max, "a sharpness")
    _require((sizes[plans.roots % (1 << KIND_BITS) == SPLINE] == 16).all(), "a spline's ring is not of 16 points")
    _check_trees(plans)


def _check_trees(plans: Plans) -> None:
    """A node has one parent, so the walk is as long as the table, and a cycle shows as a second visit."""
    codes, counts = plans.roots, plans.support_counts.astype(np.int64)
    visits = np.zeros(len(plans.nodes), np.int64)
    for _ in range(MOST_DEPTH + 1):
        indices, kinds = np.divmod(codes, 1 << KIND_BITS)
        _within(kinds, 0, CAP, "a kind of patch")
        _within(indices[kinds == SPLINE], 0, len(plans.sharpness) - 1, "a spline")
        _within(indices[kinds == CAP], 0, counts[kinds == CAP] - 16, "a cap's first support")
        nodes, counts = indices[kinds == NODE], counts[kinds == NODE]
        if not len(nodes):
            return
        _within(nodes, 0, len(visits) - 1, "a node")
        _within(plans.nodes[nodes, 4], 0, counts - 25, "a node's first support")
        visits += np.bincount(nodes, minlength=len(visits))
        _require(visits.max() == 1, "a node is reached twice")
        codes, counts = plans.nodes[nodes, :4].ravel(), np.repeat(counts, 4)
    _require(False, f"a quadtree is more than {MOST_DEPTH} levels deep")


def _within(values: Array, least: int, most: Array | float | np.floating, what: str) -> None:
    _require(((values >= least) & (values <= most)).all(), f"{what} is out of range")


def _require(holds: bool | np.bool_, fault: str) -> None:
    if not holds:
        raise PolykilnError(f"its subdivision tables are damaged: {fault}. Build it again.")
