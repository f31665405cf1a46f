"""Morphs and skins, in compute, into vertices of each actor's own."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F64_3D, Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.gpu.timers import Commands
from polykiln.runtime.layouts import COMMON, SHADERS
from polykiln.runtime.pieces import Piece

# Starts are in floats. A vertex has (joint, weight) pairs in `bindings`, and six floats there for each morph target.
_JOB = Struct(
    "Job",
    **dict.fromkeys(("source", "destination", "vertex_count", "influence_count", "morph_count"), "u32"),
    **dict.fromkeys(("influences_start", "morphs_start", "joints_start", "weights_start"), "u32"),
    shells="vec2u",  # where its directions are, and where they go once skinned; equal where there are none
)
_GROUP_SIZE, _MOST_GROUPS = 64, 1024


class Deformation(NamedTuple):
    piece: Piece
    destination: int  # its first vertex in the pool
    joints: F64_3D  # none without a skin
    morph_weights: Array

    @property
    def scale(self) -> float:
        """By which the skin has scaled it, on the whole."""
        return float(stretches_of(self.joints[:, :3, :3]).mean()) if len(self.joints) else 1.0

    def positions(self) -> Array:
        """As the GPU finds them."""
        offsets = np.einsum("m,mnc->nc", self.morph_weights, _morphs(self.piece)[:, :, 0])
        points: Array = self.piece.primitive.attributes["POSITION"] + offsets
        if not len(self.joints):
            return points
        joints, weights = np.moveaxis(influences_of(self.piece), 2, 0)
        blends = np.einsum("nk,nkij->nij", weights, self.joints[joints.astype(int), :3])
        return np.asarray(np.einsum("nij,nj->ni", blends[:, :, :3], points) + blends[:, :, 3])


class Shells(NamedTuple):
    buffer: Any
    places: Mapping[int, tuple[int, int]]  # a job's `shells`, by its destination


class Deformer:
    def __init__(self, gpu: Gpu, vertices: Any, most: Sequence[Deformation], shells: Shells | None = None) -> None:
        """`most` is all that could be asked for in one frame."""
        self._gpu, self._shells = gpu, shells or Shells(gpu.buffer("meshes", 0), {})
        self._bindings: dict[Piece, tuple[int, int, int]] = {}
        floats, end = [np.zeros(0, np.float32)], 0
        for piece in dict.fromkeys(each.piece for each in most):
            influences, morphs = influences_of(piece), _morphs(piece)
            self._bindings[piece] = influences.shape[1], end, end + influences.size
            floats += [influences.reshape(-1), morphs.reshape(-1)]
            end += influences.size + morphs.size
        self._buffers = {
            "bindings": gpu.buffer("meshes", np.concatenate(floats)),
            "jobs": gpu.buffer("frame", len(most) * _JOB.dtype.itemsize),
            "poses": gpu.buffer("frame", 4 * sum(12 * len(each.joints) + len(each.morph_weights) for each in most)),
        }
        self.poses, self._groups = self._buffers["poses"], (0, 0)
        self._program = program_of(gpu, *COMMON, _JOB, SHADERS / "deform.wgsl")
        self._bound = self._program.bind(vertices=vertices, vectors=self._shells.buffer, **self._buffers)
        self._poses: dict[int, bytes] = {}  # the last, by destination

    def run(self, commands: Commands, deformations: Sequence[Deformation]) -> list[Deformation]:
        """Skips those that are in the pose already, and returns the others."""
        wanted = {each.destination: each.joints.tobytes() + each.morph_weights.tobytes() for each in deformations}
        deformations = [each for each in deformations if wanted[each.destination] != self._poses.get(each.destination)]
        self._poses |= wanted
        if not deformations:
            return []
        self.load(deformations)
        with commands.computing("deform") as work:
            self.dispatch(work)
        return deformations

    def load(self, deformations: Sequence[Deformation]) -> None:
        """Their joints and then their weights go into `poses`, one deformation after another."""
        if not deformations:
            return
        jobs, poses, end = [], [], 0
        for piece, destination, joints, weights in deformations:
            count, *starts = self._bindings[piece]
            counts = piece.vertex_count, count if len(joints) else 0, len(weights)
            shells = self._shells.places.get(destination, (0, 0))
            jobs.append((piece.base_vertex, destination, *counts, *starts, end, end + 12 * len(joints), shells))
            poses += [joints[:, :3].reshape(-1), weights]
            end += 12 * len(joints) + len(weights)
        self._gpu.write(self._buffers["jobs"], np.array(jobs, _JOB.dtype))
        self._gpu.write(self._buffers["poses"], np.concatenate(poses, dtype=np.float32))
        across = min(groups_for(max(each.piece.vertex_count for each in deformations), _GROUP_SIZE), _MOST_GROUPS)
        self._groups = across, len(jobs)

    def dispatch(self, work: Any) -> None:
        self._program.dispatch(work, "deform", self._bound, *self._groups)


def stretches_of(matrices: Array) -> Array:
    """The most by which each lengthens a vector, or with shear a little more."""
    stretches: Array = np.sqrt(np.abs(matrices.transpose(0, 2, 1) @ matrices).sum(axis=2).max(axis=1))
    return stretches


def influences_of(piece: Piece) -> Array:
    attributes = piece.primitive.attributes
    joints, weights = (
        np.hstack([np.zeros((piece.vertex_count, 0)), *(rows for key, rows in attributes.items() if name in key)])
        for name in ("JOINTS", "WEIGHTS")
    )
    return np.stack([joints, weights / np.maximum(weights.sum(axis=1, keepdims=True), 1)], axis=2, dtype=np.float32)


def _morphs(piece: Piece) -> Array:
    deltas = np.zeros((len(piece.primitive.targets), piece.vertex_count, 2, 3), np.float32)
    for rows, target in zip(deltas, piece.primitive.targets, strict=True):
        rows[:, 0], rows[:, 1] = target["POSITION"], target.get("NORMAL", 0)
    return deltas
