"""The visibility stage."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.visibility.glance import hidden_share
from polykiln.compiler.visibility.search import search
from polykiln.compiler.visibility.stalls import Stalls, set_apart
from polykiln.core.arrays import BOOL_1D, I32_1D, U8_1D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.crowding import USUAL_CROWDING, crowding
from polykiln.geometry.occluders import face_stops
from polykiln.geometry.sampling import face_areas

# The margin covers the edge of what was removed, so it must be wider than reduction moves a surface. In diagonals, it
# is this over the root of the budget, which is about a side of one of the result's triangles.
_MARGIN_AT_ONE_TRIANGLE, _LEAST_MARGIN, _MOST_MARGIN = 0.7, 0.004, 0.06
# Above this many faces a glance comes first, and a model that hides less than this share is left as it is.
_MOST_FACES_WITHOUT_A_GLANCE, _LEAST_SHARE = 50_000, 0.03
_MOST_CROWDING = 16 * USUAL_CROWDING


@dataclass(frozen=True)
class Trimmed:
    mesh: Mesh  # the very one that came in, if nothing was removed
    removed_faces: int
    removed_share: float  # of the area


def keep_faces(mesh: Mesh, kept: BOOL_1D) -> Trimmed:
    if kept.all():
        return Trimmed(mesh, 0, 0.0)
    areas = face_areas(mesh.positions, mesh.faces)
    share = areas.sum(where=~kept, dtype=np.float64) / areas.sum(dtype=np.float64)
    return Trimmed(drop_unused_vertices(mesh.take_faces(kept)), int(np.count_nonzero(~kept)), float(share))


def visible_faces(mesh: Mesh, materials: Sequence[Material], groups: I32_1D, *, triangles: int = 10_000) -> BOOL_1D:
    """The faces that can be seen, and a margin round them. The masks of several poses may be joined.

    Takes a cleaned mesh, a number for each part, and the budget. Only parts with the same number hide each other.
    """
    stalls, stops = set_apart(mesh, groups), face_stops(mesh.material_ids, materials)
    if not _is_worth_searching(mesh, stalls, stops):
        return np.ones(len(mesh.faces), np.bool_)
    width = min(max(_MARGIN_AT_ONE_TRIANGLE / math.sqrt(triangles), _LEAST_MARGIN), _MOST_MARGIN)
    kept = search(mesh, stalls, stops, width)
    # A group in which nothing was seen has no area to speak of, and stays as it is.
    face_groups = stalls.groups[mesh.part_ids]
    is_unseen: Array = np.bincount(face_groups[kept], minlength=len(groups)) == 0
    kept |= is_unseen[face_groups]
    return kept


def _is_worth_searching(mesh: Mesh, stalls: Stalls, stops: U8_1D | None) -> bool:
    # Fewer rays would leave holes, so a mesh on which they are too dear stays whole.
    if crowding(stalls.positions, mesh.faces) > _MOST_CROWDING:
        return False
    return len(mesh.faces) <= _MOST_FACES_WITHOUT_A_GLANCE or hidden_share(mesh, stalls, stops) >= _LEAST_SHARE
