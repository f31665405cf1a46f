"""One group's triangles while they collapse. A point is a place, and a wedge is one of the vertices there."""

from typing import Any, NamedTuple

import numpy as np

from polykiln.compiler.cluster.frontier import WITNESSES, Frontier
from polykiln.compiler.cluster.vertices import ABSENT, Columns
from polykiln.compiler.simplify.quadrics import RECORD_WIDTH
from polykiln.core.arrays import BOOL_1D, F32_1D, F32_2D, F64_1D, F64_2D, I32_1D, I32_2D
from polykiln.core.kernels import inline
from polykiln.geometry.vectors import Vector, load_face, nearest_on

NONE = -1
_MOST_REFUSALS = 8


class Patch(NamedTuple):
    points: F32_2D  # records of simplify/quadrics.py
    is_locked: BOOL_1D
    point_heirs: I32_1D  # what each has collapsed into, or itself
    faces: I32_2D  # of points
    is_alive: BOOL_1D
    first_corners: I32_1D  # each point's corners, as a linked list
    next_corners: I32_1D
    rows: F32_2D  # of each wedge
    uv_column: int
    color_column: int
    wedges: I32_1D  # at each corner
    wedge_heirs: I32_1D
    # Points of the source, each in the linked list of a face that it is near.
    witnesses: F32_2D
    first_witnesses: I32_1D
    next_witnesses: I32_1D
    overhangs: F32_1D  # how far each face is known to lie from the source


class Trial(NamedTuple):
    """What is learnt of one point's collapse, and is used if it is made."""

    fan: I32_1D  # the point's corners
    ring: I32_1D  # its neighbours
    uses: I32_1D  # by point: how many of the fan's faces have it
    guesses: F64_1D  # for each neighbour: what the quadric says that a collapse into it costs
    refusals: F64_2D  # by point: a few targets that were too dear, each with its cost
    refusal_counts: I32_1D
    marks: BOOL_1D  # by point, and clear between uses
    near: I32_1D  # the faces that would be left round the target
    feet: F64_2D  # for each of the fan's faces once moved: the point's squared distance from it, and where
    partners: I32_1D  # by wedge: the target's wedge that it would become, or itself
    homes: I32_1D  # by witness: the face that it would move to
    refuges: I32_1D  # by point: the nearest face of another piece, once that has been looked for
    found: F64_1D  # the squares of the error and of the overhang


def patch_of(group: Frontier, points: I32_1D, firsts: I32_1D, is_locked: BOOL_1D, columns: Columns) -> Patch:
    """`points` numbers the places of the group's vertices, and `firsts` gives a vertex at each."""
    records = np.zeros((len(firsts), RECORD_WIDTH), np.float32)
    records[:, :3] = group.vertices[firsts, :3]
    face_count = len(group.triangles)
    # A point that collapses becomes the witness with its own number.
    witnesses = np.concatenate([records[:, :3], group.traces[:, 1:].reshape(face_count * WITNESSES, 3)])
    return Patch(
        points=records,
        is_locked=is_locked,
        point_heirs=np.arange(len(firsts), dtype=np.int32),
        faces=points.take(group.triangles),
        is_alive=np.ones(face_count, np.bool_),
        first_corners=np.full(len(firsts), NONE, np.int32),
        next_corners=np.empty(3 * face_count, np.int32),
        rows=group.vertices,
        uv_column=columns.start("uvs") if columns.shows_uvs else ABSENT,
        color_column=columns.start("colors"),
        wedges=group.triangles.flatten(),
        wedge_heirs=np.arange(len(points), dtype=np.int32),
        witnesses=witnesses,
        first_witnesses=np.full(face_count, NONE, np.int32),
        next_witnesses=np.empty(len(witnesses), np.int32),
        overhangs=group.traces[:, 0].copy(),
    )


def trial_for(patch: Patch) -> Trial:
    faces, points = len(patch.faces), len(patch.points)
    return Trial(
        fan=np.empty(faces, np.int32),
        ring=np.empty(points + 1, np.int32),
        uses=np.zeros(points, np.int32),
        guesses=np.empty(points),
        refusals=np.empty((points, 2 * _MOST_REFUSALS)),
        refusal_counts=np.zeros(points, np.int32),
        marks=np.zeros(points, np.bool_),
        near=np.empty(faces + 1, np.int32),
        feet=np.empty((faces, 3)),
        partners=np.empty(len(patch.rows), np.int32),
        homes=np.empty(len(patch.witnesses), np.int32),
        refuges=np.full(points, NONE, np.int32),
        found=np.empty(2),
    )


@inline
def index(number: Any) -> int:
    """Unsigned, which spares the test for counting from the end."""
    return int(np.uint32(number))


@inline
def face_of(corner: int) -> int:
    return index(index(corner) // index(3))


@inline
def others(patch: Patch, corner: int) -> tuple[int, int]:
    """The points that follow this corner in its face."""
    face = face_of(corner)
    a, b, c = index(patch.faces[face, 0]), index(patch.faces[face, 1]), index(patch.faces[face, 2])
    side = corner - 3 * face
    return (b, c) if side == 0 else (c, a) if side == 1 else (a, b)


@inline
def gather(patch: Patch, trial: Trial, point: int) -> tuple[int, int]:
    """Fill the fan and the ring, and give their sizes. `release` must follow. Dead faces leave the point's list."""
    corners, neighbours, corner = 0, 0, patch.first_corners[point]
    patch.first_corners[point] = NONE
    while corner != NONE:
        following = patch.next_corners[index(corner)]
        if patch.is_alive[face_of(corner)]:
            patch.next_corners[index(corner)], patch.first_corners[point] = patch.first_corners[point], corner
            trial.fan[index(corners)] = corner
            corners += 1
            for other in others(patch, corner):
                trial.ring[index(neighbours)] = other
                neighbours += trial.uses[other] == 0
                trial.uses[other] += 1
        corner = following
    return corners, neighbours


@inline
def release(trial: Trial, neighbours: int) -> None:
    for slot in range(neighbours):
        trial.uses[index(trial.ring[slot])] = 0


@inline
def foot(patch: Patch, face: int, place: Vector) -> tuple[float, float, float]:
    """The squared distance to a face, and the nearest point's weights for its second and third corners."""
    a, b, c = load_face(patch.points, patch.faces, face)
    return nearest_on(place, a, b, c)


@inline
def link_witness(patch: Patch, witness: int, face: int) -> None:
    patch.next_witnesses[witness], patch.first_witnesses[face] = patch.first_witnesses[face], witness
