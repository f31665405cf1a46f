"""Linear blend skinning."""

import numpy as np

from polykiln.core.arrays import F32_2D, F32_3D, I32_1D, I32_2D, Array
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh, Skin
from polykiln.core.parallel import run_ranges
from polykiln.core.rig import Pose
from polykiln.geometry.texture_sampling import corner_shares
from polykiln.geometry.vectors import add_scaled, dot, load, store


def posed_positions(mesh: Mesh, pose: Pose) -> F32_2D:
    assert mesh.skin is not None
    positions = mesh.positions
    for index in np.flatnonzero(pose.morph_weights).tolist():
        positions = positions + pose.morph_weights[index] * mesh.morphs[index].positions
    posed = np.empty_like(positions)
    run_ranges(_skin, len(positions), positions, mesh.skin.joints, mesh.skin.weights, pose.bones, posed)
    return posed


def blend_rows(skin: Skin, table: F32_2D) -> F32_2D:
    """For each vertex, the weighted sum of its joints' rows."""
    blended = np.zeros((len(skin.joints), table.shape[1]), np.float32)
    run_ranges(_blend, len(blended), skin.joints, skin.weights, table, blended)
    return blended


def skin_at(mesh: Mesh, faces: I32_1D, barycentrics: F32_2D) -> Skin:
    """At points of the surface. A joint may appear more than once."""
    assert mesh.skin is not None
    corners, shares = mesh.faces[faces], corner_shares(barycentrics)
    weights = mesh.skin.weights[corners] * shares[:, :, None]
    return Skin(mesh.skin.joints[corners].reshape(len(faces), -1), weights.reshape(len(faces), -1))


def strongest(joints: Array, weights: Array, count: int) -> Skin:
    """At most `count` for each vertex, strongest first and summing to one. The others are joint 0 with no weight.

    Equal influences give equal rows, however they were ordered or split.
    """
    joints, weights = np.array(joints, np.int32, order="C"), np.array(weights, np.float32, order="C")
    run_ranges(_rank, len(joints), count, joints, weights)
    width = max(int(np.count_nonzero(weights.any(axis=0))), 1)
    return Skin(np.ascontiguousarray(joints[:, :width]), np.ascontiguousarray(weights[:, :width]))


@kernel
def _skin(
    start: int, stop: int, positions: F32_2D, joints: I32_2D, weights: F32_2D, bones: F32_3D, posed: F32_2D
) -> None:
    for vertex in range(start, stop):
        point, total = load(positions, vertex), (0.0, 0.0, 0.0)
        for slot in range(joints.shape[1]):
            if weights[vertex, slot] > 0.0:
                bone = bones[joints[vertex, slot]]
                moved = (
                    dot(load(bone, 0), point) + bone[0, 3],
                    dot(load(bone, 1), point) + bone[1, 3],
                    dot(load(bone, 2), point) + bone[2, 3],
                )
                total = add_scaled(total, moved, np.float64(weights[vertex, slot]))
        store(posed, vertex, total)


@kernel
def _blend(start: int, stop: int, joints: I32_2D, weights: F32_2D, table: F32_2D, blended: F32_2D) -> None:
    for vertex in range(start, stop):
        for slot in range(joints.shape[1]):
            if weights[vertex, slot] > 0.0:
                for column in range(table.shape[1]):
                    blended[vertex, column] += weights[vertex, slot] * table[joints[vertex, slot], column]


@kernel
def _rank(start: int, stop: int, count: int, joints: I32_2D, weights: F32_2D) -> None:
    for vertex in range(start, stop):
        own, shares, total = joints[vertex], weights[vertex], 0.0
        for slot in range(len(own)):
            shares[slot] = shares[slot] if 0.0 < shares[slot] < np.inf else 0.0
            for earlier in range(slot):
                if own[earlier] == own[slot]:
                    shares[earlier] += shares[slot]
                    shares[slot] = 0.0
        for slot in range(min(count, len(own))):
            best = slot
            for later in range(slot + 1, len(own)):
                if shares[later] > shares[best] or (shares[later] == shares[best] and own[later] < own[best]):
                    best = later
            own[slot], own[best], shares[slot], shares[best] = own[best], own[slot], shares[best], shares[slot]
            total += shares[slot]
        for slot in range(len(own)):
            if slot < count and shares[slot] > 0.0:
                shares[slot] /= total
            elif slot == 0:
                shares[slot] = 1.0
            else:
                own[slot], shares[slot] = 0, 0.0
