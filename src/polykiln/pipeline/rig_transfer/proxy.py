"""The rough model as one mesh with one skeleton, in each pose that a sculpt may have been made in."""

from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.clean import clean
from polykiln.core.arrays import F64_3D, I32_1D
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Node, Scene
from polykiln.geometry.skinning import blend_rows, strongest
from polykiln.pipeline.flatten import Layout, flatten
from polykiln.pipeline.motion.bones import STILL, moves
from polykiln.pipeline.set_aside import set_aside

# In diagonals.
_SAME_POSE = 1e-3


@dataclass(frozen=True)
class Stance:
    name: str
    mesh: Mesh  # in the proxy's working frame; its skin indexes `Proxy.joints`
    joint_from_roots: F64_3D


@dataclass(frozen=True)
class Proxy:
    layout: Layout
    joints: tuple[int, ...]
    stances: tuple[Stance, ...]
    sockets: tuple[int, ...]


def prepare_proxy(scene: Scene) -> Proxy:
    if not moves(scene):
        raise PolykilnError("it has no skeleton, clip or morph target to give. Export it with its rig.")
    if not any(node.mesh is not None and scene.meshes[node.mesh].triangle_count for node in scene.nodes):
        raise PolykilnError("it has no mesh, and so no weights to give. Export it with its skin.")
    scene, aside = set_aside(scene)
    flat = flatten(scene, keeps_motion=True)
    layout, motion = flat.layout, flat.layout.motion
    assert motion is not None
    bare = replace(flat.mesh, normals=None, tangents=None, uv_sets=(), colors=None)
    mesh = replace(clean(bare, flat.materials).mesh, normals=None)
    assert mesh.skin is not None
    if (motion.bone_nodes[mesh.skin.joints[:, 0]] == STILL).all() and not mesh.morphs:
        raise PolykilnError("none of its meshes follows a bone, so it has no weights to give. Export it with its skin.")
    if STILL in motion.bone_nodes:
        layout = replace(layout, nodes=(*layout.nodes, Node("still")))
    nodes = np.where(motion.bone_nodes == STILL, len(layout.nodes) - 1, motion.bone_nodes)
    joints = tuple(dict.fromkeys(nodes.tolist()))
    joint_of_bone = np.array(list(map(joints.index, nodes.tolist())), np.int32)

    # Where skins bind one joint differently, the one that uses it most decides.
    held = np.bincount(mesh.skin.joints.reshape(-1), mesh.skin.weights.reshape(-1), len(nodes))
    deciding = np.lexsort((-held, joint_of_bone))[np.searchsorted(np.sort(joint_of_bone), np.arange(len(joints)))]
    stances: list[Stance] = []
    for name, matrices in _poses(layout, nodes).items():
        posed = _posed(mesh, layout.working_from_roots @ matrices @ np.linalg.inv(layout.working_from_roots))
        is_usable = np.isfinite(posed.positions).all() and np.ptp(posed.positions, axis=0).max() > _SAME_POSE
        if is_usable and all(np.abs(posed.positions - each.mesh.positions).max() > _SAME_POSE for each in stances):
            skin = strongest(joint_of_bone[mesh.skin.joints], mesh.skin.weights, mesh.skin.joints.shape[1])
            joint_from_roots = (motion.node_from_roots @ np.linalg.pinv(matrices))[deciding]
            stances.append(Stance(name, replace(posed, skin=skin), joint_from_roots))
    return Proxy(layout, joints, tuple(stances), aside.nodes)


def _poses(layout: Layout, nodes: I32_1D) -> dict[str, F64_3D]:
    """For each bone, what moves its skin there from the bind pose.

    Unskinned is what a tool that ignores skins shows, and so what may have been sculpted on.
    """
    motion = layout.motion
    assert motion is not None
    worlds = Scene(layout.nodes, ()).scene_from_nodes()
    bound = np.tile(np.eye(4), (len(nodes), 1, 1))
    rest = worlds[nodes] @ motion.node_from_roots
    # A part that waits at no scale for a clip to show it.
    is_flat = np.linalg.matrix_rank(np.nan_to_num(rest)) < 4
    rest[is_flat] = np.eye(4)
    unskinned = rest.copy()
    for part in layout.parts:
        if part.skeleton is not None and part.roots_from_mesh is not None:
            bones = slice(motion.first_bone(part.skeleton), motion.first_bone(part.skeleton + 1))
            unskinned[bones] = worlds[part.node] @ np.linalg.pinv(part.roots_from_mesh)
    return {"bind": bound, "rest": rest, "unskinned": unskinned}


def _posed(mesh: Mesh, matrices: F64_3D) -> Mesh:
    assert mesh.skin is not None
    blended = blend_rows(mesh.skin, matrices[:, :3].reshape(-1, 12).astype(np.float32)).reshape(-1, 3, 4)
    linear = blended[:, :, :3]
    return replace(
        mesh,
        positions=np.einsum("vij,vj->vi", linear, mesh.positions) + blended[:, :, 3],
        morphs=tuple(replace(each, positions=np.einsum("vij,vj->vi", linear, each.positions)) for each in mesh.morphs),
    )
