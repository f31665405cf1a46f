"""Where collision shapes go in the asset, and what the report says of them."""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from polykiln.compiler.collision import Collision
from polykiln.core.arrays import F64_2D
from polykiln.core.scene import Node, Scene
from polykiln.formats.glb_writer import Helpers
from polykiln.geometry.triangulate import as_polymesh
from polykiln.pipeline.collision_names import PREFIX, SUFFIX
from polykiln.pipeline.lengths import in_units
from polykiln.pipeline.set_aside import SetAside, put_back
from polykiln.pipeline.transforms import transformed


class Collider(NamedTuple):
    node: int
    prefix: str | None  # Unreal's, for a convex shape. None for a mesh that may be concave


def with_helpers(
    scene: Scene, aside: SetAside, collision: Collision | None, output_from_roots: F64_2D, output_from_working: F64_2D
) -> tuple[Scene, Helpers]:
    """The assembled scene with the source's undrawn meshes and the new shapes, and which meshes those are."""
    shaped = scene if collision is None else _with_shapes(scene, collision, output_from_working)
    whole = put_back(shaped, aside, output_from_roots)
    first, middle, stop = (len(each.meshes) for each in (scene, shaped, whole))
    return whole, Helpers(in_scene=tuple(range(middle, stop)), collision=tuple(range(first, middle)))


def colliders_of(scene: Scene, helpers: Helpers) -> list[Collider]:
    """The source's and the new ones. The nearest name says what a shape is; any other helper is a socket's marker."""
    undrawn, prefixes, colliders = {*helpers.in_scene, *helpers.collision}, dict[int | None, str | None](), []
    for index, node in enumerate(scene.nodes):
        name = node.name or ("" if node.mesh is None else scene.meshes[node.mesh].name)
        if suffix := SUFFIX.search(name):
            prefixes[index] = "UCX" if suffix[1] else None
        elif prefix := PREFIX.search(name):
            prefixes[index] = prefix[1].upper()
        elif node.parent in prefixes:
            prefixes[index] = prefixes[node.parent]
        if node.mesh in undrawn and index in prefixes:
            colliders.append(Collider(index, prefixes[index]))
    return colliders


def describe_collision(
    scene: Scene, helpers: Helpers, collision: Collision | None, diagonal: float
) -> dict[str, Any] | None:
    """With lengths in the output's units."""
    if collision is None:
        return None
    shapes = [
        {"name": scene.meshes[mesh].name, "triangles": len(shape.faces), "vertices": len(shape.positions)}
        for mesh, shape in zip(helpers.collision, collision.shapes, strict=True)
    ]
    gap = in_units(collision.gap, diagonal)
    return {"kind": collision.kind, "shapes": shapes, "gap": gap}


def _with_shapes(scene: Scene, collision: Collision, output_from_working: F64_2D) -> Scene:
    """Engines match a shape to a mesh by name, so they take the largest part's, and its transform too."""
    sizes = [0 if node.mesh is None else scene.meshes[node.mesh].triangle_count for node in scene.nodes]
    host = int(np.argmax(sizes))
    stem, output_from_host = scene.nodes[host].name or "mesh", scene.scene_from_nodes()[host]
    taken = {node.name for node in scene.nodes}
    # Unreal would make a `UCX_` mesh convex. Godot's suffix means any shape.
    before, after = ("", "-colonly") if collision.kind == "mesh" else ("UCX_", "")
    names = (name for count in itertools.count() if (name := f"{before}{stem}_{count:02}{after}") not in taken)
    host_from_working = np.linalg.solve(output_from_host, output_from_working)
    nodes, meshes = list(scene.nodes), list(scene.meshes)
    for shape, name in zip(collision.shapes, names, strict=False):
        nodes.append(Node(name=name, parent_from_node=output_from_host, mesh=len(meshes)))
        polygons = as_polymesh(transformed(shape, host_from_working))
        meshes.append(replace(polygons, name=name, material_ids=None, group_ids=None))
    return replace(scene, nodes=tuple(nodes), meshes=tuple(meshes))
