"""From a file's own axes and unit to metres, Y up."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_2D, F64_2D
from polykiln.core.material import wears_ptex
from polykiln.core.scene import Scene
from polykiln.core.warning_kinds import warning

# The turn that stands each axis upright. From Z it is Blender's, which makes -Y the front.
_TURNS = {
    "x": [[0, -1, 0], [1, 0, 0], [0, 0, 1]],
    "y": [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    "z": [[1, 0, 0], [0, 0, 1], [0, -1, 0]],
}
METRES = {"um": 1e-6, "mm": 0.001, "cm": 0.01, "m": 1.0, "km": 1000.0, "in": 0.0254, "ft": 0.3048}


def our_space_from(up: str, metres: float) -> F64_2D:
    matrix = np.eye(4)
    matrix[:3, :3] = np.array(_TURNS[up]) * metres
    return matrix


def as_told(scene: Scene, *, up: str | None, unit: str | None) -> Scene:
    """Formats that state neither have no transforms or rigs, so the vertices themselves move."""
    if up is None and unit is None:
        return scene
    if scene.states_units:
        ignored = "The file states its own up axis and unit, so those that were given were ignored."
        return replace(scene, warnings=(*scene.warnings, warning("ignored", ignored)))
    if any(map(wears_ptex, scene.materials)):  # its vectors are in the meshes' own axes and units
        matrix = our_space_from(up or "y", METRES[unit or "m"])
        nodes = (replace(each, parent_from_node=matrix @ each.parent_from_node) for each in scene.nodes)
        return replace(scene, nodes=tuple(nodes), origin=matrix[:3, :3] @ scene.origin)
    turn, metres = np.array(_TURNS[up or "y"]), METRES[unit or "m"]

    def turned(rows: F32_2D, scale: float = 1.0) -> F32_2D:
        swapped: F32_2D = rows.take(np.abs(turn).argmax(axis=1), axis=1)
        np.multiply(swapped, turn.sum(axis=1) * scale, out=swapped, casting="same_kind")
        return swapped

    meshes = tuple(
        replace(
            mesh,
            positions=turned(mesh.positions, metres),
            normals=mesh.normals and replace(mesh.normals, values=turned(mesh.normals.values)),
        )
        for mesh in scene.meshes
    )
    materials = tuple(
        replace(each, cage_map=each.cage_map and replace(each.cage_map, unit=metres)) for each in scene.materials
    )
    return replace(scene, meshes=meshes, materials=materials, origin=turn @ scene.origin * metres)
