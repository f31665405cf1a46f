"""The high poly, prepared once for any number of bakes."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.bake.ids import IdNames, IdPalette
from polykiln.compiler.bake.shadows import Surroundings
from polykiln.core.arrays import F32_1D, I32_1D, Array
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.formats.surface_shading import Channel, SurfaceShader
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.parts import PartLocator
from polykiln.geometry.rays import RayScene

# Enough faces to find how densely each material is textured.
_DENSITY_FACES = 20_000


@dataclass(frozen=True, eq=False)
class BakeSource:
    """A cleaned mesh whose material ids index `materials`. It keeps decoded textures and a GPU's copy alive."""

    mesh: Mesh
    materials: Sequence[Material]
    rays: RayScene
    bvh: Bvh
    id_names: IdNames | None = None  # without them, groups and materials go by number
    movers: I32_1D | None = None  # per part. Parts with different numbers move apart, and never bake onto each other

    @classmethod
    def of(cls, mesh: Mesh, materials: Sequence[Material]) -> "BakeSource":
        return cls(mesh, materials, RayScene(mesh.positions, mesh.faces), build_bvh(mesh.positions, mesh.faces))

    @functools.cached_property
    def locator(self) -> PartLocator:
        return PartLocator(self.mesh, self.bvh)

    @functools.cached_property
    def id_palette(self) -> IdPalette:
        return IdPalette(self.mesh, self.id_names or IdNames.by_number(self.mesh))

    @functools.cached_property
    def shader(self) -> SurfaceShader:
        return SurfaceShader(self.mesh, self.materials)

    @functools.cached_property
    def surroundings(self) -> Surroundings:
        return Surroundings(self.shader, self.rays, self.movers)

    @functools.cached_property
    def used_materials(self) -> list[Material]:
        return used_materials(self.mesh, self.materials)

    def texel_areas(self, channels: Sequence[Channel]) -> F32_1D:
        """Per material, the typical area that its finest texture's texel covers; infinite without a texture."""
        mesh, some = self.mesh, slice(None, None, 1 + len(self.mesh.faces) // _DENSITY_FACES)
        areas = np.full(len(self.materials), np.inf, np.float32)
        for index, material in enumerate(self.materials):
            for texture in filter(None, (self.shader.texture(material, channel) for channel in channels)):
                faces, uvs = mesh.material_ids[some] == index, mesh.uv_sets[texture.uv_set]
                height, width, _ = self.shader.pixels(texture.image).shape
                uv_area = np.nansum(triangle_areas(uvs.values[uvs.rows(mesh.faces)[some][faces]]))
                if texels := uv_area * height * width * abs(texture.scale[0] * texture.scale[1]):
                    area = triangle_areas(mesh.positions[mesh.faces[some][faces]]).sum()
                    areas[index] = min(areas[index], area / texels)
        return areas


def triangle_areas(corners: Array) -> Array:
    """From (faces, 3, 2) or (faces, 3, 3) coordinates."""
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    if corners.shape[2] == 2:
        return np.asarray(np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2)
    return np.asarray(np.linalg.norm(np.cross(first, second), axis=1) / 2)


def source_maps(mesh: Mesh, materials: Sequence[Material]) -> tuple[str, ...]:
    """The channels that vary over the source, and so need a map. A factor carries any of the others."""
    shader, used = SurfaceShader(mesh, materials), used_materials(mesh, materials)

    def varies(channel: Channel, factor: str) -> bool:
        values = [getattr(material, factor) for material in used]
        scaling = [material for material, value in zip(used, values, strict=True) if np.any(value)]
        return len(set(values)) > 1 or any(shader.texture(material, channel) for material in scaling)

    found = {
        "color": mesh.colors is not None or varies("color", "base_color"),
        "roughness": varies("metallic_roughness", "roughness"),
        "metallic": varies("metallic_roughness", "metallic"),
        "emissive": varies("emissive", "emissive"),
        "occlusion": any(shader.texture(material, "occlusion") for material in used),
    }
    return tuple(name for name, present in found.items() if present)


def faces_per_material(mesh: Mesh, count: int) -> list[int]:
    if count <= 1:
        return [len(mesh.faces)] * count

    def uses(span: tuple[int, int]) -> Array:
        return np.bincount(np.maximum(mesh.material_ids[slice(*span)], 0), minlength=count)

    return list(np.sum(parallel_map(uses, ranges(len(mesh.faces), 1 << 20)), axis=0).tolist())


def used_materials(mesh: Mesh, materials: Sequence[Material]) -> list[Material]:
    return list(itertools.compress(materials, faces_per_material(mesh, len(materials))))
