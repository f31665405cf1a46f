"""Cuts a model at the planes of a box."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D, F64_3D, I32_2D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, Mesh, Skin
from polykiln.core.parallel import parallel_map, ranges
from polykiln.pipeline.flatten import Flattened, Frame
from polykiln.pipeline.transforms import bounds_of, transformed
from polykiln.pipeline.values import Length

_FACES_PER_JOB = 262_144
# Float32 rounding in the working frame: a face that lies on a plane, as at 0% or 100%, is inside.
_ON_PLANE = 1e-7


def crop(model: Flattened, box: Sequence[Length]) -> Flattened:
    """What is inside the box, in a working frame that fits it."""
    frame = model.layout.frame
    low, high = bounds_of(model.mesh, np.eye(4))
    planes = [
        low[axis] + side.amount * (high[axis] - low[axis])
        if side.is_share
        else (side.amount - frame.center[axis]) / frame.diagonal
        for axis, side in zip((0, 1, 2, 0, 1, 2), box, strict=True)
    ]
    mesh = clip_to_box(model.mesh, np.reshape(planes, (2, 3)))
    if len(mesh.faces) == 0:
        first, last = (",".join(f"{x:.6g}" for x in frame.center + frame.diagonal * end) for end in (low, high))
        raise PolykilnError(f"the crop box holds none of the model, which runs from {first} to {last}.")
    fitted = Frame.around(bounds_of(mesh, frame.scene_from_working))
    mesh = transformed(mesh, fitted.working_from_scene @ frame.scene_from_working)
    return Flattened(mesh, model.materials, replace(model.layout, frame=fitted))


def clip_to_box(mesh: Mesh, box: F64_2D) -> Mesh:
    """Cut faces get vertices of their own, which coincide exactly with their neighbours' and so weld."""
    beyond = np.hstack([mesh.positions < box[0] - _ON_PLANE, mesh.positions > box[1] + _ON_PLANE])
    planes_beyond = np.packbits(beyond, axis=1)[:, 0]
    inside, crossing = np.empty((2, len(mesh.faces)), bool)

    def classify(span: tuple[int, int]) -> None:
        a, b, c = planes_beyond[mesh.faces[slice(*span)]].T
        inside[slice(*span)] = (a | b | c) == 0
        crossing[slice(*span)] = ((a | b | c) != 0) & ((a & b & c) == 0)

    parallel_map(classify, ranges(len(mesh.faces), _FACES_PER_JOB))
    parents = np.flatnonzero(crossing)
    parents = parents[np.isfinite(mesh.positions[mesh.faces[parents]]).all((1, 2))]
    # Each corner is a position, then its weights in the face that it was cut from.
    corners = np.dstack([mesh.positions[mesh.faces[parents]], np.tile(np.eye(3), (len(parents), 1, 1))])
    for axis in range(3):
        corners, parents = _clip(corners, parents, axis, box[0, axis], outward=-1)
        corners, parents = _clip(corners, parents, axis, box[1, axis], outward=1)
    return _with_pieces(mesh.take_faces(inside), mesh.take_faces(parents), corners)


def _clip(corners: F64_3D, parents: Array, axis: int, plane: float, *, outward: int) -> tuple[F64_3D, Array]:
    outside = (corners[:, :, axis] - plane) * outward > _ON_PLANE
    counts = outside.sum(1)

    def starting_at(selection: Array, first: Array) -> tuple[F64_2D, ...]:
        return tuple(corners[selection, (first[selection].argmax(1) + step) % 3] for step in range(3))

    def cut(inner: F64_2D, outer: F64_2D) -> F64_2D:
        """Always from the inner end, so that both faces along an edge get the same bits."""
        gap = plane - inner[:, [axis]]
        point: F64_2D = inner + (outer - inner) * (gap / (outer - inner)[:, [axis]])
        point[:, axis] = plane
        return np.where(np.abs(gap) <= _ON_PLANE, inner, point)

    tips, stumps = np.flatnonzero(counts == 2), np.flatnonzero(counts == 1)
    tip, after_tip, before_tip = starting_at(tips, ~outside)
    lost, after, before = starting_at(stumps, outside)
    pieces = np.concatenate(
        [
            corners[counts == 0],
            np.stack([tip, cut(tip, after_tip), cut(tip, before_tip)], 1),
            np.stack([cut(after, lost), after, before], 1),
            np.stack([cut(after, lost), before, cut(before, lost)], 1),
        ]
    )
    parents = np.concatenate([parents[counts == 0], parents[tips], parents[stumps], parents[stumps]])
    has_area = (pieces != np.roll(pieces, 1, axis=1)).any(2).all(1)
    return pieces[has_area], parents[has_area]


def _with_pieces(whole: Mesh, parents: Mesh, corners: F64_3D) -> Mesh:
    own_rows = np.arange(3 * len(corners), dtype=np.int32).reshape(-1, 3)

    def append(values: F32_2D, added: F64_3D) -> F32_2D:
        return np.concatenate([values, added.reshape(-1, values.shape[1]).astype(np.float32)])

    def append_rows(rows: I32_2D, values: F32_2D) -> I32_2D:
        return np.concatenate([rows, own_rows + len(values)])

    def extend(kept: Attribute | None, cut: Attribute | None) -> Attribute | None:
        if kept is None or cut is None:
            return None
        values = append(kept.values, corners[:, :, 3:] @ cut.values[cut.rows(parents.faces)])
        return Attribute(values, None if kept.indices is None else append_rows(kept.indices, kept.values))

    # A new vertex moves like the nearer end of its edge, on which both faces agree.
    nearest = np.take_along_axis(parents.faces, corners[:, :, 3:].argmax(axis=2), axis=1).reshape(-1)

    def copied(rows: Array) -> Array:
        return np.concatenate([rows, rows[nearest]])

    return Mesh(
        skin=whole.skin and Skin(copied(whole.skin.joints), copied(whole.skin.weights)),
        morphs=tuple(replace(morph, positions=copied(morph.positions)) for morph in whole.morphs),
        positions=append(whole.positions, corners[:, :, :3]),
        faces=append_rows(whole.faces, whole.positions),
        part_ids=np.concatenate([whole.part_ids, parents.part_ids]),
        material_ids=np.concatenate([whole.material_ids, parents.material_ids]),
        group_ids=None if whole.group_ids is None else np.r_[whole.group_ids, parents.group_ids],
        normals=extend(whole.normals, parents.normals),
        tangents=extend(whole.tangents, parents.tangents),
        colors=extend(whole.colors, parents.colors),
        uv_sets=tuple(filter(None, map(extend, whole.uv_sets, parents.uv_sets))),
    )
