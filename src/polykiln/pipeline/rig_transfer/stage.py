"""The order of the steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.rig.transfer.alignment import align
from polykiln.compiler.rig.transfer.along_bones import Bones
from polykiln.compiler.rig.transfer.carrier import carrier_of
from polykiln.compiler.rig.transfer.correspondence import deflated
from polykiln.compiler.rig.transfer.matching import Target
from polykiln.compiler.rig.transfer.stage import transfer
from polykiln.compiler.rig.transfer.strays import Strays, find_strays
from polykiln.core.arrays import BOOL_2D, F64_1D, F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Scene
from polykiln.core.warning_kinds import about, of_kind
from polykiln.geometry.rays import RayScene
from polykiln.pipeline.flatten import Layout
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.motion.bones import parents_among
from polykiln.pipeline.names import listed
from polykiln.pipeline.parts.pieces import Piece
from polykiln.pipeline.rig_transfer.fit import Fit
from polykiln.pipeline.rig_transfer.grafting import grafted
from polykiln.pipeline.rig_transfer.proxy import Proxy, Stance, prepare_proxy
from polykiln.pipeline.rig_transfer.rigid_names import ALL_LOOSE, at_patches, rigid_groups
from polykiln.pipeline.transforms import similarity, transformed

# With more of the proxy astray, or a larger residual in diagonals, no pose would explain it.
_ANOTHER_SHAPE, _UNLIKE = 0.5, 0.035


@dataclass(frozen=True)
class Rigged:
    mesh: Mesh
    layout: Layout
    spare_nodes: tuple[int, ...]  # the proxy's emptied mesh nodes, and the sculpt's that the proxy's replace
    fit: Fit
    warnings: tuple[str, ...]


def with_rig(
    mesh: Mesh,
    layout: Layout,
    pieces: Sequence[Piece],
    part_names: Sequence[str],
    proxy_scene: Scene,
    label: str,
    *,
    rigid: Sequence[str] = (),
) -> Rigged:
    """`mesh` is clean and still. `label` names the proxy, and `rigid` holds patterns of names, or `ALL_LOOSE`."""
    groups = rigid_groups(layout, part_names, rigid)
    with blaming(label):
        proxy = prepare_proxy(proxy_scene)
    carrier = carrier_of(mesh)
    sculpt, rays = Target(carrier.mesh), RayScene(carrier.mesh.positions, carrier.mesh.faces)

    # A file's own space is that of its roots, but for `Scene.origin`.
    working_from_file = layout.working_from_roots @ similarity(1.0, -_origin(layout))
    proxy_from_file = proxy.layout.frame.working_from_scene
    as_given = working_from_file @ np.linalg.inv(proxy_from_file)
    placement = align([Target(each.mesh) for each in proxy.stances], sculpt, as_given, working_from_file[:3, 3])
    stance = proxy.stances[placement.stance]
    placed = Target(deflated(transformed(stance.mesh, placement.matrix), placement.offset))
    warnings = [about(label, warning) for warning in of_kind("dropped", proxy_scene.warnings)]
    warnings += _judged(find_strays(placed, sculpt, rays), placement.residual, proxy, label)

    working_from_proxy = placement.matrix @ proxy.layout.working_from_roots
    bones, named = _bones(proxy, stance, working_from_proxy), at_patches(groups, mesh, carrier)
    done = transfer(placed, bones, carrier, sculpt, rays, named, all_loose=ALL_LOOSE in rigid)
    mesh = replace(mesh, skin=done.skin, morphs=done.morphs)
    roots_from_proxy = _rounded(np.linalg.solve(layout.working_from_roots, working_from_proxy), layout)
    rigged, spare = grafted(layout, proxy, stance, roots_from_proxy, _morphed_parts(mesh, pieces, len(layout.parts)))

    between_files = _rounded(np.linalg.solve(working_from_file, placement.matrix @ proxy_from_file), layout)
    fit = Fit(between_files, stance.name, placement.offset, placement.residual, done.inpainted_share, done.rigid_share)
    return Rigged(mesh, rigged, tuple(sorted(spare)), fit, of_kind("rig", warnings))


def _origin(layout: Layout) -> F64_1D:
    """`Scene.origin`, before the user's rotation."""
    return np.asarray(np.linalg.solve(layout.scene_from_roots[:3, :3], layout.scene_from_roots[:3, 3]))


def _rounded(matrix: F64_2D, layout: Layout) -> F64_2D:
    """So that a proxy which needs no move keeps its keys to the last bit."""
    rounded = np.round(matrix)
    noise = 1e-12 * np.array([*[np.abs(matrix[:3, :3]).max()] * 3, 1000 * layout.frame.diagonal])
    return np.where(np.abs(matrix - rounded) < noise, rounded + 0.0, matrix)


def _judged(strays: Strays | None, residual: float, proxy: Proxy, label: str) -> Iterator[str]:
    nodes = [proxy.layout.nodes[proxy.joints[bone]] for bone in (strays.bones.tolist() if strays else ())]
    joints = listed([node.name for node in nodes], most=12)
    if residual > _UNLIKE or (strays and strays.is_elsewhere and strays.share > _ANOTHER_SHAPE):
        cause = "has another shape than the sculpt, or is in another pose altogether: no turn, scale or move fits it"
        raise PolykilnError(f"the rig {label} {cause}{joints and ', least of all at ' + joints}. Is it the right file?")
    if strays is None:
        return
    if strays.is_elsewhere:
        cause = f"is in another pose than the sculpt, at these joints: {joints}"
        raise PolykilnError(f"the rig {label} {cause}. Pose it as the sculpt stands, and save that as its rest pose.")
    yield f"The sculpt has nothing where {label} has the skin of these joints: {joints}."


def _bones(proxy: Proxy, stance: Stance, working_from_proxy: F64_2D) -> Bones:
    parents = parents_among(proxy.layout.nodes, proxy.joints)
    return Bones((working_from_proxy @ np.linalg.pinv(stance.joint_from_roots))[:, :3, 3], np.array(parents, np.int32))


def _morphed_parts(mesh: Mesh, pieces: Sequence[Piece], part_count: int) -> BOOL_2D:
    """As (parts, slots). A target that moves nothing goes to the largest part, since a game may still ask for it."""
    is_morphed = np.zeros((part_count, len(mesh.morphs)), bool)
    if mesh.morphs:
        parts = np.zeros(len(mesh.positions), np.int32)
        parts[mesh.faces] = np.array([piece.part for piece in pieces], np.int32)[mesh.part_ids, None]
        for slot, morph in enumerate(mesh.morphs):
            is_morphed[parts[np.flatnonzero(morph.positions) // 3], slot] = True
        is_morphed[np.bincount(parts).argmax(), ~is_morphed.any(axis=0)] = True
    return is_morphed
