"""A source's collision meshes and sockets: taken out before a build sees them, and put back as they were."""

import re
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.core.material import Material
from polykiln.core.mesh import PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.formats.posing import posed
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.pipeline.collision_names import is_collision
from polykiln.pipeline.transforms import transformed

# In capitals only: a socket is also a thing that artists model.
_SOCKET = re.compile(r"(^|:)SOCKET_")
# Of a mesh's size: a move that float32 would hardly show.
_UNMOVED = 1e-6


@dataclass(frozen=True)
class HeldMesh:
    node: int
    mesh: PolyMesh
    roots_from_mesh: F64_2D


@dataclass(frozen=True)
class SetAside:
    nodes: tuple[int, ...] = ()  # every node that must stay: those of `meshes`, sockets and empties
    meshes: tuple[HeldMesh, ...] = ()
    materials: tuple[Material, ...] = ()  # the source's, each as its name and colour


def set_aside(scene: Scene) -> tuple[Scene, SetAside]:
    """The nodes stay where they are, without their meshes. A file that holds nothing else is itself the model."""
    held = _undrawn_nodes(scene)
    if not any(node.mesh is not None and index not in held for index, node in enumerate(scene.nodes)):
        held = set()
    nodes = tuple(replace(node, mesh=None, lods=()) if at in held else node for at, node in enumerate(scene.nodes))
    kept = tuple(sorted(held | _markers(scene, nodes)))
    if not held:
        return scene, SetAside(kept)
    matrices = scene.scene_from_nodes()

    def standing(index: int, mesh: PolyMesh) -> HeldMesh:
        """A skin is frozen as it rests, since its own node does not say where it is."""
        return HeldMesh(index, *(posed(mesh, scene, index, matrices) if mesh.skin else (mesh, matrices[index])))

    meshes = tuple(
        standing(index, scene.meshes[node.mesh])
        for index, node in enumerate(scene.nodes)
        if index in held and node.mesh is not None
    )
    return replace(scene, nodes=nodes), SetAside(kept, meshes, tuple(map(_plain, scene.materials)))


def put_back(scene: Scene, aside: SetAside, output_from_roots: F64_2D) -> Scene:
    """Vertices change only where the node's new transform could not carry the whole placement."""
    nodes, meshes, materials = list(scene.nodes), list(scene.meshes), list(scene.materials)
    output_from_nodes, numbers = scene.scene_from_nodes(), dict[int, int]()
    for held in aside.meshes:
        wanted, has = output_from_roots @ held.roots_from_mesh, output_from_nodes[held.node]
        mesh = _moved(held.mesh, np.linalg.solve(has, wanted)) if np.linalg.det(has) else held.mesh
        if mesh.material_ids is not None:
            used, ids = np.unique(mesh.material_ids, return_inverse=True)
            for material in used.tolist():
                if 0 <= material < len(aside.materials) and material not in numbers:
                    numbers[material] = len(materials)
                    materials.append(aside.materials[material])
            mesh = replace(mesh, material_ids=np.array([numbers.get(each, -1) for each in used], np.int32)[ids])
        nodes[held.node] = replace(nodes[held.node], mesh=len(meshes))
        meshes.append(mesh)
    return replace(scene, nodes=tuple(nodes), meshes=tuple(meshes), materials=tuple(materials))


def _plain(material: Material) -> Material:
    """A collision mesh often has the model's material, whose textures must not come along."""
    kept = ("name", "base_color", "metallic", "roughness", "alpha_mode", "alpha_cutoff", "double_sided", "extras")
    return Material(**{field: getattr(material, field) for field in kept})


def _undrawn_nodes(scene: Scene) -> set[int]:
    """Where the name is on a bare transform, as USD has it, the meshes below count. What hangs on a socket does not."""
    undrawn, groups = set(), set()
    for index, node in enumerate(scene.nodes):
        name = node.name or ("" if node.mesh is None else scene.meshes[node.mesh].name)
        collides = is_collision(name) or node.parent in groups
        if node.mesh is None and collides:
            groups.add(index)
        elif node.mesh is not None and (collides or _SOCKET.search(name)):
            undrawn.add(index)
    return undrawn


def _markers(scene: Scene, nodes: tuple[Node, ...]) -> set[int]:
    """Sockets, and nodes that are no joint and have nothing drawn at or below them."""
    in_use = scene.rig.joints if scene.rig else set()
    for index, node in reversed(list(enumerate(nodes))):
        if node.mesh is not None or index in in_use:
            in_use |= {index} if node.parent is None else {index, node.parent}
    return {index for index, node in enumerate(nodes) if index not in in_use or _SOCKET.search(node.name)}


def _moved(mesh: PolyMesh, matrix: F64_2D) -> PolyMesh:
    reach = np.abs(np.nan_to_num(mesh.positions)).max(initial=0)
    if np.abs((matrix - np.eye(4)) * [reach, reach, reach, 1]).max() <= _UNMOVED * reach:
        return mesh
    moved = as_polymesh(transformed(triangulate(mesh), matrix))
    return replace(moved, name=mesh.name, extras=mesh.extras, group_ids=None)
