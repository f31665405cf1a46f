"""Fewer bones and influences for a level."""

import heapq
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F64_1D, I32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh, Skin
from polykiln.core.rig import Pose
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.skinning import strongest

NO_PARENT = -1


def within_budgets(
    mesh: Mesh, poses: Sequence[Pose], nodes: I32_1D, parents: I32_1D, *, bones: int | None, influences: int
) -> Skin:
    """`nodes` and `parents` are those of the skeletons' bones. A node counts once, however many skeletons share it."""
    assert mesh.skin is not None
    joints = mesh.skin.joints if bones is None else _heirs(mesh, poses, nodes, parents, bones)[mesh.skin.joints]
    return strongest(joints, mesh.skin.weights, influences)


def bones_in_use(skin: Skin, nodes: I32_1D) -> int:
    used = np.unique(skin.joints[skin.weights > 0])
    return len(np.unique(nodes[used[used < len(nodes)]]))


def _heirs(mesh: Mesh, poses: Sequence[Pose], nodes: I32_1D, parents: I32_1D, budget: int) -> I32_1D:
    """The bone that takes each one's weights. Leaves fold first, and of those the one that moves its skin least."""
    matrices = np.array([pose.bones for pose in poses], np.float64)
    moments = _second_moments(mesh, matrices.shape[1])
    heirs = np.arange(matrices.shape[1], dtype=np.int32)
    children = np.bincount(parents[parents != NO_PARENT], minlength=len(parents))
    # Of each node's bones, how many hold weight.
    holding = np.bincount(nodes, moments[: len(nodes), 3, 3] > 0).astype(int)

    def ranked(bone: int) -> tuple[float, float, int]:
        gaps = matrices[:, bone] - matrices[:, parents[bone]]
        # Among bones that no pose moves, the smallest goes first.
        return round(float(np.einsum("pij,jk,pik->", gaps, moments[bone], gaps)), 14), moments[bone, 3, 3], bone

    leaves = [ranked(bone) for bone in np.flatnonzero((children == 0) & (parents != NO_PARENT)).tolist()]
    heapq.heapify(leaves)
    while (count := int(np.count_nonzero(holding))) > budget:
        if not leaves:
            raise PolykilnError(f"its skeleton has {count} separate roots, so a level needs at least {count} bones.")
        _, held, bone = heapq.heappop(leaves)
        parent = int(parents[bone])
        if held > 0:
            holding[nodes[bone]] -= 1
            holding[nodes[parent]] += moments[parent, 3, 3] == 0
        heirs[heirs == bone] = parent
        moments[parent] += moments[bone]
        children[parent] -= 1
        if children[parent] == 0 and parents[parent] != NO_PARENT:
            heapq.heappush(leaves, ranked(parent))
    return heirs


def _second_moments(mesh: Mesh, bone_count: int) -> Array:
    """Of the points (x, y, z, 1) that each bone holds, by area and weight."""
    assert mesh.skin is not None
    areas: F64_1D = np.bincount(
        mesh.faces.reshape(-1), np.repeat(face_areas(mesh.positions, mesh.faces), 3), len(mesh.positions)
    )
    weights, points = (
        mesh.skin.weights * (areas[:, None] + 1e-14),
        np.column_stack([mesh.positions, np.ones(len(areas))]),
    )
    products = (points[:, :, None] * points[:, None]).reshape(-1, 16).T
    sums = [
        np.bincount(mesh.skin.joints.reshape(-1), (weights * each[:, None]).reshape(-1), bone_count)
        for each in products
    ]
    return np.column_stack(sums).reshape(-1, 4, 4)
