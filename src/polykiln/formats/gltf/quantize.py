"""Vertices in fewer bits, as KHR_mesh_quantization allows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.material import Material
from polykiln.core.scene import Scene
from polykiln.formats.gltf.displacement import DIRECTION
from polykiln.formats.gltf.material_extensions import has_thickness
from polykiln.formats.gltf.vocabulary import IMPOSTOR_KEY
from polykiln.formats.gltf.write_meshes import Primitive

EXTENSION = "KHR_mesh_quantization"


@dataclass(frozen=True)
class Grid:
    """A cube round some meshes. Its scale is uniform, so that normals and tangents need no correction."""

    center: F64_1D
    half_side: float

    @property
    def mesh_from_grid(self) -> F64_2D:
        matrix = np.diag([self.half_side] * 3 + [1.0])
        matrix[:3, 3] = self.center
        return matrix


def grids_of(scene: Scene, exact: Collection[int]) -> dict[int, Grid]:
    """By mesh, but for the `exact` ones. A node's levels share one, and so do all the meshes of a skeleton."""
    exact = {*exact, *_impostors(scene), *_wearers(scene, has_thickness)}
    # With no directions to carry it, a grid's scale would stretch a displacement's heights, as it would a thickness.
    exact |= {
        index for index in _wearers(scene, lambda each: bool(each.displacements)) if not scene.meshes[index].shell
    }
    # A cage is in its mesh's space, and its heights are in that mesh's units.
    exact |= {number for number, mesh in enumerate(scene.meshes) if mesh.cage}
    groups: dict[tuple[int | None, int | None], list[int]] = {}
    for node in scene.nodes:
        if node.mesh is not None:
            is_skinned = node.skeleton is not None and scene.meshes[node.mesh].skin is not None
            groups.setdefault((node.skeleton, None) if is_skinned else (None, node.mesh), []).extend(
                (node.mesh, *node.lods)
            )
    grids: dict[int, Grid] = {}
    for meshes in groups.values():
        points = np.concatenate([scene.meshes[mesh].positions for mesh in meshes]).astype(np.float64)
        if len(points) and not any(mesh in exact for mesh in meshes):
            low, high = points.min(axis=0), points.max(axis=0)
            grids |= dict.fromkeys(meshes, Grid((low + high) / 2, float((high - low).max()) / 2 or 1.0))
    return grids


def _impostors(scene: Scene) -> list[int]:
    """Their extras state a matrix in the mesh's own space."""
    extras = (mesh.extras for mesh in scene.meshes)
    return [number for number, each in enumerate(extras) if isinstance(each, dict) and IMPOSTOR_KEY in each]


def _wearers(scene: Scene, is_wanted: Callable[[Material], bool]) -> list[int]:
    wanted = [index for index, material in enumerate(scene.materials) if is_wanted(material)]
    return [
        index
        for index, mesh in enumerate(scene.meshes if wanted else ())
        if mesh.material_ids is not None and np.isin(mesh.material_ids, wanted).any()
    ]


def quantized(primitive: Primitive, grid: Grid | None) -> Primitive:
    """Without a grid, positions stay as they are."""
    attributes = dict(primitive.attributes)
    for name, rows in primitive.attributes.items():
        if name == "POSITION" and grid:
            attributes[name] = _normalized(((rows - grid.center) / grid.half_side).clip(-1, 1), np.int16)
        elif name == DIRECTION and grid:
            attributes[name] = rows / np.float32(grid.half_side)
        elif name in ("NORMAL", "TANGENT"):
            # They are the frame of a displacement's vectors, which 8 bits would turn by a quarter of a degree.
            attributes[name] = _normalized(rows.clip(-1, 1), np.int16 if DIRECTION in attributes else np.int8)
        elif name.startswith(("TEXCOORD", "COLOR")):
            attributes[name] = _normalized(rows, np.uint16)

    def target(name: str, deltas: Array) -> Array:
        if name != "POSITION":
            return _normalized(deltas, np.int16)
        return _normalized(deltas / grid.half_side, np.int16) if grid else deltas

    targets = [{name: target(name, deltas) for name, deltas in each.items()} for each in primitive.targets]
    return replace(primitive, attributes=attributes, targets=targets)


def _normalized(rows: Array, dtype: type[np.integer]) -> Array:
    """Rows that the type cannot span, such as tiling UVs, stay floats."""
    limits = np.iinfo(dtype)
    if rows.min() < (-1 if limits.min else 0) or rows.max() > 1:
        return rows.astype(np.float32)
    whole: Array = np.rint(rows * limits.max).astype(dtype)
    return whole
