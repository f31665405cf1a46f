"""A cage's `Plans` in a GLB. Whatever is read here can be followed on a GPU without leaving its tables."""

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.plans import CAP, KIND_BITS, NODE, SPLINE, Plans
from polykiln.formats.gltf.builder import Builder
from polykiln.formats.gltf.tables import Tables, write_table
from polykiln.formats.gltf.vocabulary import Json

_PATCH_POINTS, _NODE_POINTS = 16, 25
# Sharpness ends at 10, and a few more levels isolate what is left.
_DEEPEST = 16


def write_plans(builder: Builder, plans: Plans) -> Json:
    tables = {
        "facePlans": plans.face_plans + 1,
        "turns": plans.turns,
        "ringStarts": plans.ring_starts,
        "rings": plans.rings,
        "roots": plans.roots,
        "ringSizes": plans.ring_sizes,
        "supportCounts": plans.support_counts,
        "weightStarts": plans.weight_starts,
        "weights": plans.weights,
        "nodes": plans.nodes,
        "sharpness": plans.sharpness,
    }
    return {name: write_table(builder, values) for name, values in tables.items()}


def read_plans(tables: Tables, *, faces: int, points: int) -> Plans:
    roots = tables.integers("roots", (-1,))
    plans = Plans(
        face_plans=tables.integers("facePlans", (faces,), len(roots) + 1) - 1,
        turns=tables.integers("turns", (faces,), 4),
        ring_starts=tables.integers("ringStarts", (faces,)),
        rings=tables.integers("rings", (-1,), points),
        roots=roots,
        ring_sizes=tables.integers("ringSizes", roots.shape),
        support_counts=tables.integers("supportCounts", roots.shape),
        weight_starts=tables.integers("weightStarts", roots.shape),
        weights=tables.floats("weights", (-1,)),
        nodes=tables.integers("nodes", (-1, 5)),
        sharpness=tables.floats("sharpness", (-1, 4)),
    )
    sizes, drawn = plans.ring_sizes.astype(np.int64), plans.face_plans >= 0
    ring_ends = plans.ring_starts[drawn] + sizes[plans.face_plans[drawn]]
    tables.demand((ring_ends <= len(plans.rings)).all(), "rings", "is too short")
    weight_ends = plans.weight_starts + sizes * plans.support_counts
    tables.demand((weight_ends <= len(plans.weights)).all(), "weights", "is too short")
    tables.demand((sizes[_kinds(roots) == SPLINE] >= _PATCH_POINTS).all(), "ringSizes", "is too small for a patch")
    tables.demand(_has_sound_trees(plans), "nodes", "leads out of its tables, or in a circle")
    return plans


def _kinds(codes: Array) -> Array:
    return codes & ((1 << KIND_BITS) - 1)


def _has_sound_trees(plans: Plans) -> bool:
    """Plans may share nodes, so each code is followed once a level, with the fewest supports of any plan above it."""
    codes, supports = plans.roots, plans.support_counts.astype(np.int64)
    for _ in range(_DEEPEST):
        kinds, indices = _kinds(codes), codes >> KIND_BITS
        limits = np.select(
            [kinds == NODE, kinds == SPLINE, kinds == CAP],
            [len(plans.nodes), len(plans.sharpness), supports - _PATCH_POINTS + 1],
        )
        if (indices >= limits).any():
            return False
        order = np.flatnonzero(kinds == NODE)
        order = order[np.argsort(supports[order])]
        reached, firsts = np.unique(indices[order], return_index=True)
        if len(reached) == 0:
            return True
        nodes, supports = plans.nodes[reached], supports[order[firsts]]
        if ((_kinds(nodes[:, :4]) == SPLINE).any(axis=1) & (nodes[:, 4] > supports - _NODE_POINTS)).any():
            return False
        codes, supports = nodes[:, :4].reshape(-1), supports.repeat(4)
    return False
