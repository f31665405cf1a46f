"""What a mesh's materials give at points of its surface, as glTF defines it."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, Array
from polykiln.core.kernels import kernel
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map
from polykiln.formats.images import decode_image
from polykiln.geometry.texture_sampling import interpolate, sample_texture
from polykiln.geometry.vectors import load, normalize, store

Channel = Literal["color", "normal", "metallic_roughness", "emissive", "occlusion"]

_TEXTURE_FIELDS: dict[Channel, str] = {
    "color": "base_color_texture",
    "normal": "normal_texture",
    "metallic_roughness": "metallic_roughness_texture",
    "emissive": "emissive_texture",
    "occlusion": "occlusion_texture",
}


class SurfaceShader:
    """Each method takes faces (never -1) and barycentrics, gives linear values, and may run on many threads at once.

    A texture whose UV set the mesh lacks is ignored. A material id of -1 is the default material.
    """

    def __init__(self, mesh: Mesh, materials: Sequence[Material]) -> None:
        self.mesh = mesh
        self.materials = (*materials, Material())
        self._pixels: dict[Image, Array] = {}
        self._decoding: dict[Image, threading.Lock] = {}

    def texture(self, material: Material, channel: Channel) -> Texture | None:
        texture: Texture | None = getattr(material, _TEXTURE_FIELDS[channel])
        return texture if texture and texture.uv_set < len(self.mesh.uv_sets) else None

    def decode(self, channels: Iterable[Channel]) -> None:
        """Decode these channels' images side by side. Otherwise each is decoded when it is first sampled."""
        textures = [self.texture(material, channel) for channel in channels for material in self.materials]
        parallel_map(self.pixels, dict.fromkeys(texture.image for texture in textures if texture))

    def pixels(self, image: Image) -> Array:
        with self._decoding.setdefault(image, threading.Lock()):
            if image not in self._pixels:
                self._pixels[image] = np.ascontiguousarray(decode_image(image))
        return self._pixels[image]

    def positions(self, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
        return interpolate(self.mesh.positions, self.mesh.faces, faces, barycentrics)

    def base_color(self, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
        """RGBA, where alpha is coverage: 1 for an opaque material, and 0 or 1 for a cut-out."""
        color = np.ones((len(faces), 4), np.float32)
        if self.mesh.colors:
            painted = self._attribute(self.mesh.colors, faces, barycentrics)
            for channel in range(painted.shape[1]):  # NumPy is slow across short rows
                color[:, channel] = painted[:, channel]
        for material, points in self._by_material(faces):
            if material.base_color != (1.0, 1.0, 1.0, 1.0):
                color[points] *= np.array(material.base_color, np.float32)
            if texture := self.texture(material, "color"):
                color[points] *= self._sample(texture, faces[points], barycentrics[points], srgb=True)
            if material.alpha_mode != "blend":
                color[points, 3] = material.alpha_mode == "opaque" or color[points, 3] >= material.alpha_cutoff
        return color

    def roughness_metallic(self, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
        values = np.empty((len(faces), 2), np.float32)
        for material, points in self._by_material(faces):
            values[points] = material.roughness, material.metallic
            if texture := self.texture(material, "metallic_roughness"):
                values[points] *= self._sample(texture, faces[points], barycentrics[points])[:, 1:3]
        return values

    def emissive(self, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
        light = np.empty((len(faces), 3), np.float32)
        for material, points in self._by_material(faces):
            light[points] = material.emissive
            if texture := self.texture(material, "emissive"):
                light[points] *= self._sample(texture, faces[points], barycentrics[points], srgb=True)[:, :3]
        return light

    def occlusion(self, faces: I32_1D, barycentrics: F32_2D) -> F32_1D:
        """What the occlusion texture lets through, or 1 where there is none."""
        light = np.ones(len(faces), np.float32)
        for material, points in self._by_material(faces):
            if texture := self.texture(material, "occlusion"):
                stored = self._sample(texture, faces[points], barycentrics[points])[:, 0]
                light[points] = 1 + material.occlusion_strength * (stored - 1)
        return light

    def vertex_normals(self, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
        """Unit shading normals before any normal map; the faces' own where the mesh has none."""
        if self.mesh.normals:
            return _unit(self._attribute(self.mesh.normals, faces, barycentrics))
        corners = self.mesh.positions[self.mesh.faces[faces]]
        return _unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))

    def normals(self, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
        """Unit shading normals on the front side, normal maps included."""
        normals = self.vertex_normals(faces, barycentrics)
        if not any(self.texture(material, "normal") for material in self.materials):
            return normals
        for material, points in self._by_material(faces):
            if texture := self.texture(material, "normal"):
                where, normal = (faces[points], barycentrics[points]), normals[points]
                tangent, sign = self._tangents(*where, normal, texture.uv_set)
                x, y, z = (self._sample(texture, *where)[:, :3] * 2 - 1).T[:, :, None]
                sideways = tangent * x + np.cross(normal, tangent) * (sign * y)
                normals[points] = _unit(sideways * material.normal_scale + normal * z)
        return normals

    def _tangents(self, faces: I32_1D, barycentrics: F32_2D, normals: F32_2D, uv_set: int) -> tuple[F32_2D, F32_2D]:
        """Unit tangents and the bitangents' signs: the mesh's own, or each face's, as viewers derive them."""
        if self.mesh.tangents:
            stated = self._attribute(self.mesh.tangents, faces, barycentrics)
            return _unit(stated[:, :3]), np.copysign(1, stated[:, 3:])
        uvs = self.mesh.uv_sets[uv_set]
        corners, corner_uvs = self.mesh.positions[self.mesh.faces[faces]], uvs.values[uvs.rows(self.mesh.faces)[faces]]
        first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        (first_u, first_v), (second_u, second_v) = (corner_uvs[:, 1:] - corner_uvs[:, :1]).transpose(1, 2, 0)[..., None]
        winding = np.sign(first_u * second_v - first_v * second_u)
        rightward = (first * second_v - second * first_v) * winding
        upward = (first * second_u - second * first_u) * winding
        tangents = _unit(rightward - normals * np.vecdot(normals, rightward)[:, None])
        return tangents, np.copysign(1, np.vecdot(np.cross(normals, tangents), upward))[:, None]

    def _attribute(self, attribute: Attribute, faces: I32_1D, barycentrics: F32_2D) -> F32_2D:
        return interpolate(attribute.values, attribute.rows(self.mesh.faces), faces, barycentrics)

    def _sample(self, texture: Texture, faces: I32_1D, barycentrics: F32_2D, *, srgb: bool = False) -> F32_2D:
        uvs = self._attribute(self.mesh.uv_sets[texture.uv_set], faces, barycentrics)
        return sample_texture(texture, self.pixels(texture.image), uvs, srgb=srgb)

    def _by_material(self, faces: I32_1D) -> Iterator[tuple[Material, Array | slice]]:
        """Each material that these faces use, and the index that picks its points."""
        ids = self.mesh.material_ids.take(faces)
        if len(ids) and ids.min() == ids.max():
            yield self.materials[ids[0]], slice(None)
        elif len(ids):
            # NumPy sorts short integers in linear time.
            order = np.argsort(ids.astype(np.int16) if len(self.materials) < 2**15 else ids, kind="stable")
            for points in np.split(order, np.flatnonzero(np.diff(ids[order])) + 1):
                yield self.materials[ids[points[0]]], points


def _unit(vectors: Array) -> F32_2D:
    rows = np.ascontiguousarray(vectors, np.float32)
    _normalize_rows(rows)
    return rows


@kernel
def _normalize_rows(rows: F32_2D) -> None:
    for row in range(len(rows)):
        store(rows, row, normalize(load(rows, row)))
