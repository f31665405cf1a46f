"""Keeps a mesh's cage in step with what happens to the mesh."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from polykiln.core.material import Displacement
from polykiln.core.mesh import Cage, PolyMesh
from polykiln.core.scene import Scene

# Scales that agree to this many digits share their materials.
_DIGITS = 5


def with_cage(mesh: PolyMesh, change: Callable[[PolyMesh], PolyMesh]) -> PolyMesh:
    """Both changed alike. The cage keeps its tables for as long as it keeps its corners and UVs."""
    changed = change(replace(mesh, cage=None))
    if mesh.cage is None:
        return changed
    own = change(mesh.cage.mesh)
    if own.corners is not mesh.cage.mesh.corners:
        return replace(changed, cage=Cage(own))
    uv_plans = mesh.cage.uv_plans if own.uv_sets is mesh.cage.mesh.uv_sets else None
    return replace(changed, cage=Cage(own, mesh.cage.plans, uv_plans))


def scaled_layers(layers: tuple[Displacement, ...], scale: float) -> tuple[Displacement, ...]:
    return tuple(replace(each, scale=each.scale * scale, bias=each.bias * scale) for each in layers)


def with_scaled_layers(scene: Scene, scales: Mapping[int, float]) -> Scene:
    """For cages that have been scaled, by mesh. A displaced material is copied where its users now disagree."""
    users: dict[int, dict[float, list[int]]] = {}
    for index, mesh in enumerate(scene.meshes):
        for own, scale in ((mesh, 1.0), (mesh.cage and mesh.cage.mesh, scales.get(index, 1.0))):
            for material in np.unique(own.material_ids).tolist() if own and own.material_ids is not None else ():
                if material >= 0 and scene.materials[material].displacements:
                    users.setdefault(material, {}).setdefault(float(f"{scale:.{_DIGITS}e}"), []).append(index)
    materials, meshes = list(scene.materials), list(scene.meshes)
    for material, by_scale in users.items():
        original = scene.materials[material]
        for place, scale in enumerate(sorted(by_scale, key=lambda scale: scale != 1)):
            scaled = replace(original, displacements=scaled_layers(original.displacements, scale))
            if place == 0:
                materials[material] = scaled
                continue
            for index in by_scale[scale]:
                meshes[index] = _wearing(meshes[index], material, len(materials))
            materials.append(replace(scaled, name=f"{original.name}.{place}"))
    return replace(scene, materials=tuple(materials), meshes=tuple(meshes))


def _wearing(mesh: PolyMesh, old: int, new: int) -> PolyMesh:
    assert mesh.cage is not None and mesh.cage.mesh.material_ids is not None
    ids = mesh.cage.mesh.material_ids
    own = replace(mesh.cage.mesh, material_ids=np.where(ids == old, np.int32(new), ids))
    return replace(mesh, cage=replace(mesh.cage, mesh=own))
