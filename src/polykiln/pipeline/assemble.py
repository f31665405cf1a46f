"""Puts finished levels back into the source's own node tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.formats.animation import moved_rig
from polykiln.geometry.compact import drop_unused_vertices
from polykiln.geometry.triangulate import as_polymesh
from polykiln.pipeline.flatten import Frame, Layout
from polykiln.pipeline.motion.rigged_meshes import in_own_rig
from polykiln.pipeline.transforms import bounds_of, similarity, transformed

# This many diagonals from a node's origin, float32 vertices are good to 1/100,000 of the model and no better.
_FAR_DIAGONALS = 100
# Files store matrices as float32, so a uniform scale is uniform only this far.
_UNIFORM_TOLERANCE = 1e-5
# Float32 rounding alone makes a model this share of its diagonal tall.
_FLAT_SHARE = 1e-6
_NOTHING = Mesh(positions=np.zeros((0, 3), np.float32), faces=np.zeros((0, 3), np.int32))


@dataclass(frozen=True)
class Placement:
    output_from_scene: F64_2D
    output_from_working: F64_2D

    @property
    def diagonal(self) -> float:
        """The working frame's unit, in the output's units."""
        return float(self.output_from_working[0, 0])

    @property
    def center(self) -> F64_1D:
        return self.output_from_working[:3, 3]


def place(frame: Frame, finest: Mesh, *, height: float | None, pivot: str) -> Placement:
    """Measured on the exported mesh, so that it is exactly as tall as asked and stands exactly on its base."""
    low, high = bounds_of(finest, frame.scene_from_working)
    if height and high[1] - low[1] < _FLAT_SHARE * frame.diagonal:
        raise PolykilnError("it lies flat, so no scale gives it a height. Rotate it upright.")
    middle = (low + high) / 2
    origin = {"source": np.zeros(3), "center": middle, "base": np.array([middle[0], low[1], middle[2]])}[pivot]
    scale = height / (high[1] - low[1]) if height else 1.0
    output_from_scene = similarity(scale, -scale * origin)
    return Placement(output_from_scene, output_from_scene @ frame.scene_from_working)


def without_far_origin(layout: Layout, placement: Placement) -> tuple[Placement, F64_1D]:
    """What would be lost in the float32 keys of an animated root comes out, for a root above all others to carry."""
    origin = (placement.output_from_scene @ layout.scene_from_roots)[:3, 3]
    if layout.motion is None or np.linalg.norm(origin) < _FAR_DIAGONALS * placement.diagonal:
        return placement, np.zeros(3)
    back = similarity(1.0, -origin)
    return Placement(back @ placement.output_from_scene, back @ placement.output_from_working), origin


def assemble(
    layout: Layout,
    placement: Placement,
    levels: Sequence[Mesh],
    materials: Sequence[Material],
    screen_coverages: Sequence[float],
) -> Scene:
    """Each part goes back to its node, with an empty mesh for any level at which it has vanished."""
    motion, output_from_roots, rig = layout.motion, placement.output_from_scene @ layout.scene_from_roots, None
    if motion:
        # Clips and bind matrices hold only for the source's own transforms.
        bare = [Node(node.name, node.parent, node.parent_from_node, extras=node.extras) for node in layout.nodes]
        placed, rig = moved_rig(bare, motion.rig, output_from_roots)
    nodes = list(placed) if motion else _placed_nodes(layout, placement)
    output_from_nodes = Scene(tuple(nodes), ()).scene_from_nodes()
    pieces_by_level = [_split_by_part(level) for level in levels]
    meshes: list[PolyMesh] = []
    for index, part in enumerate(layout.parts):
        if index not in pieces_by_level[0]:
            continue
        if motion and part.roots_from_mesh is not None:
            enlarging = similarity(placement.output_from_scene[0, 0], np.zeros(3))
            mesh_from_working = enlarging @ np.linalg.pinv(layout.working_from_roots @ part.roots_from_mesh)
        else:
            mesh_from_working = np.linalg.inv(output_from_nodes[part.node]) @ placement.output_from_working
        first = len(meshes)
        for pieces in pieces_by_level:
            piece = pieces.get(index, _NOTHING)
            if piece.colors and (piece.colors.values == 1).all():  # filled in to match the other parts
                piece = replace(piece, colors=None)
            piece = (
                in_own_rig(piece, part, motion, mesh_from_working) if motion else transformed(piece, mesh_from_working)
            )
            meshes.append(replace(as_polymesh(piece), name=part.mesh_name, extras=part.mesh_extras))
        lods = tuple(range(first + 1, len(meshes)))
        nodes[part.node] = replace(nodes[part.node], mesh=first, lods=lods, skeleton=part.skeleton)
    return Scene(
        nodes=tuple(nodes),
        meshes=tuple(meshes),
        materials=tuple(materials),
        rig=rig,
        screen_coverages=tuple(screen_coverages),
        name=layout.name,
        extras=layout.extras,
        copyrights=layout.copyrights,
    )


def _split_by_part(mesh: Mesh) -> dict[int, Mesh]:
    order = np.argsort(mesh.part_ids, kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(mesh.part_ids[order])) + 1)
    return {int(mesh.part_ids[run[0]]): drop_unused_vertices(mesh.take_faces(run)) for run in runs}


def _placed_nodes(layout: Layout, placement: Placement) -> list[Node]:
    """The source's transforms, but for what must pass down to the children and in the end to the vertices.

    That is the placement, through nodes that have no transform, so that they still have none; and any uneven scale
    or mirror above a mesh, under which engines would not decode the normal map as it was baked.
    """
    above_mesh = _with_ancestors(layout.nodes, {part.node for part in layout.parts})
    nodes: list[Node] = []
    passed_down: list[F64_2D] = []
    for index, node in enumerate(layout.nodes):
        inherited = placement.output_from_scene @ layout.scene_from_roots
        wanted = (inherited if node.parent is None else passed_down[node.parent]) @ node.parent_from_node
        if index not in above_mesh:
            kept, rest = (wanted if _has_square_axes(wanted) else _rigid_part(wanted)), np.eye(4)
        elif np.array_equal(node.parent_from_node, np.eye(4)):
            kept, rest = np.eye(4), wanted
        elif _is_similarity(wanted):
            kept, rest = wanted, np.eye(4)
        else:
            kept = _rigid_part(wanted)
            rest = np.linalg.inv(kept) @ wanted
        nodes.append(Node(name=node.name, parent=node.parent, parent_from_node=kept, extras=node.extras))
        passed_down.append(rest)
    return _with_near_origins(nodes, layout, placement)


def _with_near_origins(nodes: list[Node], layout: Layout, placement: Placement) -> list[Node]:
    """Where vertices would be far from their node, that node and its ancestors move to the model's centre."""
    before = Scene(tuple(nodes), ()).scene_from_nodes()
    distances = np.linalg.norm(before[:, :3, 3] - placement.center, axis=1) / placement.diagonal
    moved = _with_ancestors(nodes, {part.node for part in layout.parts if distances[part.node] > _FAR_DIAGONALS})
    after = before.copy()
    after[list(moved), :3, 3] = placement.center
    for index, node in enumerate(nodes):
        if index in moved or node.parent in moved:
            parent = np.eye(4) if node.parent is None else after[node.parent]
            local = node.parent_from_node.copy()
            local[:3, 3] = np.linalg.solve(parent[:3, :3], after[index, :3, 3] - parent[:3, 3])
            nodes[index] = replace(node, parent_from_node=local)
    return nodes


def _with_ancestors(nodes: Sequence[Node], chosen: set[int]) -> set[int]:
    for index, node in reversed(list(enumerate(nodes))):
        if index in chosen and node.parent is not None:
            chosen.add(node.parent)
    return chosen


def _has_square_axes(matrix: F64_2D) -> bool:
    """Whether glTF can hold it, as a translation, a rotation and a scale."""
    products = matrix[:3, :3].T @ matrix[:3, :3]
    return bool(np.abs(np.triu(products, 1)).max() <= _UNIFORM_TOLERANCE * products.max())


def _is_similarity(matrix: F64_2D) -> bool:
    scales = np.linalg.svd(matrix[:3, :3], compute_uv=False)
    return bool(np.linalg.det(matrix[:3, :3]) > 0 and np.ptp(scales) <= _UNIFORM_TOLERANCE * scales[0])


def _rigid_part(matrix: F64_2D) -> F64_2D:
    """The translation and the nearest rotation. Of a mirror's three axes, the most reversed one is turned back."""
    left, _, right = np.linalg.svd(matrix[:3, :3])
    rigid = matrix.copy()
    rigid[:3, :3] = left @ right
    if np.linalg.det(rigid[:3, :3]) < 0:
        rigid[:3, np.diag(rigid)[:3].argmin()] *= -1
    return rigid
