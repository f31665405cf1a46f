"""The node tree as a script meets it: each level and each collider under a name that no importer changes."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from polykiln.core.scene import Scene
from polykiln.formats.glb_writer import Helpers
from polykiln.formats.level_tree import LevelTree, level_tree
from polykiln.formats.side_files import Names
from polykiln.pipeline.collision import Collider, colliders_of
from polykiln.pipeline.file_names import distinct_file_names


class EngineTree(NamedTuple):
    tree: LevelTree
    colliders: list[Collider]

    def parts(self) -> list[dict[str, list[str]]]:
        """For a manifest: each part's levels, blank where it has vanished."""
        nodes = self.tree.scene.nodes
        return [
            {"levels": [nodes[level].name if nodes[level].mesh is not None else "" for level in levels]}
            for levels in self.tree.groups.values()
        ]

    def name_of(self, collider: Collider) -> str:
        return self.tree.scene.nodes[collider.node].name


def engine_tree(scene: Scene, helpers: Helpers, collider_name: Callable[[Collider, str, int], str]) -> EngineTree:
    """`collider_name` is given each collider, the name of the largest part's LOD0, and its number."""
    prefixes = {scene.nodes[each.node].mesh: each.prefix for each in colliders_of(scene, helpers)}
    markers = set(helpers.in_scene) - set(prefixes)
    # A collider is neither dressed nor bent.
    meshes = tuple(
        replace(mesh, material_ids=None, morphs=()) if index in prefixes else mesh
        for index, mesh in enumerate(scene.meshes)
    )
    nodes = tuple(replace(node, mesh=None) if node.mesh in markers else node for node in scene.nodes)
    tree = level_tree(replace(scene, nodes=nodes, meshes=meshes), distinct_file_names)
    placed = list(tree.scene.nodes)
    colliders = [Collider(at, prefixes[node.mesh]) for at, node in enumerate(placed) if node.mesh in prefixes]
    shapes = {collider.node for collider in colliders}
    lower = {level for levels in tree.groups.values() for level in levels[1:]}
    sizes = [
        0 if node.mesh is None or at in shapes or at in lower else meshes[node.mesh].triangle_count
        for at, node in enumerate(placed)
    ]
    host = placed[sizes.index(max(sizes))].name
    names = Names(node.name for at, node in enumerate(placed) if at not in shapes)
    for number, collider in enumerate(colliders):
        name = names.unique(collider_name(collider, host, number))
        placed[collider.node] = replace(placed[collider.node], name=name)
    return EngineTree(replace(tree, scene=replace(tree.scene, nodes=tuple(placed))), colliders)
