"""A stage's meshes with their bound materials, and the primvars that paint them."""

from dataclasses import replace
from typing import Any

import numpy as np
from pxr import UsdGeom, UsdShade

from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.formats.checks import check_indices
from polykiln.formats.material_plans import MaterialPlan, Palette
from polykiln.formats.usd.layers import Layers
from polykiln.formats.usd.materials import plan_material
from polykiln.formats.usd.meshes import array_of, primvar, read_mesh
from polykiln.geometry.polygons import face_sizes, rewound, without_holes, without_lines


class Dresser:
    """Reads each mesh once for each set of materials that it wears."""

    def __init__(self, layers: Layers, time: Any) -> None:
        self._layers, self._warnings, self._time = layers, layers.files.warnings, time
        self.meshes: list[PolyMesh] = []
        self._mesh_numbers: dict[object, int] = {}
        self.palette = Palette(self._warnings)
        self._plans: dict[object, tuple[MaterialPlan, str | None]] = {}
        self.packed: dict[str, bytes] = {}

    def number_of(self, prim: Any) -> int:
        binding = UsdShade.MaterialBindingAPI(prim)
        subsets = binding.GetMaterialBindSubsets()
        materials = [UsdShade.MaterialBindingAPI(each).ComputeBoundMaterial("preview")[0] for each in (prim, *subsets)]
        key = (_shared_path(prim), *(_shared_path(each.GetPrim()) if each else None for each in materials))
        if key not in self._mesh_numbers:
            self._mesh_numbers[key] = len(self.meshes)
            self.meshes.append(self._read_mesh(prim, subsets, materials))
        return self._mesh_numbers[key]

    def _read_mesh(self, prim: Any, subsets: list[Any], materials: list[Any]) -> PolyMesh:
        """`materials` holds the mesh's own, and then each subset's."""
        source, time = UsdGeom.Mesh(prim), self._time
        mesh, uv_names = read_mesh(prim, time, self._warnings)
        slots = np.zeros(mesh.face_count, np.int32)
        for slot, subset in enumerate(subsets, 1):
            check_indices(faces := array_of(subset.GetIndicesAttr(), time), mesh.face_count, "face")
            slots[faces] = slot
        numbers, painters = np.full(len(materials), -1, np.int32), dict[int, str]()
        is_double_sided = bool(source.GetDoubleSidedAttr().Get())
        for slot in np.flatnonzero(np.bincount(slots)).tolist():
            path, (plan, painter) = self._plan_of(materials[slot])
            if painter:
                painters[slot] = painter
            if path or is_double_sided:
                plan = replace(plan, plain=replace(plan.plain, double_sided=is_double_sided or None))
                numbers[slot] = self.palette.number((path, is_double_sided), plan, uv_names)
        colors = primvar(prim, min(painters.values()), mesh, time, self._warnings, width=3) if painters else None
        if colors and not (is_painted := np.isin(slots, list(painters))).all():
            rows = np.where(np.repeat(is_painted, face_sizes(mesh)), colors.rows(mesh.corners), len(colors.values))
            colors = Attribute(np.concatenate([colors.values, np.ones((1, 3), np.float32)]), rows.astype(np.int32))
        mesh = replace(mesh, material_ids=numbers[slots], colors=colors)
        mesh = without_lines(mesh, self._warnings)
        return without_holes(rewound(mesh) if source.GetOrientationAttr().Get() == "leftHanded" else mesh)

    def _plan_of(self, material: Any) -> tuple[object, tuple[MaterialPlan, str | None]]:
        if not material:
            return None, (MaterialPlan(Material()), "displayColor")
        if (path := _shared_path(material.GetPrim())) not in self._plans:
            self._plans[path] = plan_material(material, self._layers, self.packed)
        return path, self._plans[path]


def _shared_path(prim: Any) -> str:
    """The same for all instances of a prim."""
    return str((prim.GetPrimInPrototype() if prim.IsInstanceProxy() else prim).GetPath())
