"""The faces that share textures, and how they lie in them."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_2D, F64_1D, F64_2D, F64_3D, I32_1D, I32_2D, Array
from polykiln.core.material import Image, Material, Texture
from polykiln.geometry.grouping import first_equal_rows, number_firsts
from polykiln.geometry.texture_sampling import corner_shares
from polykiln.geometry.topology import face_components
from polykiln.inspection.doctor.findings import Finding, Place, Stage
from polykiln.inspection.doctor.level import Level, marks

# UVs that wait for their textures are judged as for this size.
_NOMINAL_SIDE = 1024
# Beyond this, float32 could not tell one texel from the next.
_FARTHEST_UV = 1e4
# UVs that differ by less are the same, rounded differently.
_UV_GRID = 2**14

Decoder = Callable[[Image], Array]


@dataclass(frozen=True, eq=False)
class Sheet:
    """Arrays have a row for each of `faces`, and methods take such rows."""

    level: Level
    faces: I32_1D
    uvs: F64_3D  # per corner, after the texture's transform
    normal: Texture | None
    color: Texture | None
    decode: Decoder

    @property
    def textures(self) -> list[Texture]:
        return [texture for texture in (self.normal, self.color) if texture]

    @cached_property
    def size(self) -> Array:
        """The first texture's width and height."""
        shape = self.decode(self.textures[0].image).shape if self.textures else (_NOMINAL_SIDE,) * 2
        return np.array([shape[1], shape[0]])

    @cached_property
    def areas(self) -> F64_1D:
        return self.level.areas[self.faces].astype(np.float64)

    @cached_property
    def signed_uv_areas(self) -> F64_1D:
        first, second = self.uvs[:, 1] - self.uvs[:, 0], self.uvs[:, 2] - self.uvs[:, 0]
        areas: F64_1D = (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2
        return areas

    @cached_property
    def uv_areas(self) -> F64_1D:
        return np.abs(self.signed_uv_areas)

    @cached_property
    def wedges(self) -> I32_2D:
        """A number for each corner, shared by those at one place both on the surface and in the image."""
        rounded = np.rint(self.uvs * _UV_GRID).astype(np.int32).reshape(-1, 2)
        wedges = first_equal_rows(np.column_stack([self.level.welded[self.faces].ravel(), rounded]))
        number_firsts(wedges)
        return wedges.reshape(-1, 3)

    @cached_property
    def islands(self) -> I32_1D:
        return face_components(self.wedges, int(self.wedges.max()) + 1)[0]

    @cached_property
    def _island_bounds(self) -> F64_3D:
        return bounds_by_group(self.islands, self.uvs)

    @cached_property
    def home_uvs(self) -> F64_3D:
        """With each island moved by whole tiles to the first, where a repeating sampler reads it."""
        low, high = self._island_bounds
        moved: F64_3D = self.uvs - np.floor((low + high) / 2)[self.islands, None]
        return moved

    @cached_property
    def tiles(self) -> bool:
        """Whether much of the surface repeats the image, so that no texel belongs to one place."""
        low, high = self._island_bounds
        repeats = (high - low).max(axis=1) > 1.05
        return bool(self.areas[repeats[self.islands]].sum() > 0.1 * self.areas.sum())

    @property
    def holds_decals(self) -> bool:
        """See-through pictures with no bake, which cards crop as they please."""
        material = self.level.materials[self.level.mesh.material_ids[self.faces[0]]]
        return bool(self.color and not self.normal and material.alpha_mode != "opaque")

    @cached_property
    def originals(self) -> BOOL_1D:
        """False for a face that lies exactly on an earlier one: an instance, or a stacked or mirrored copy."""
        rounded = np.rint(self.home_uvs * _UV_GRID).astype(np.int32)
        corners = np.sort(first_equal_rows(rounded.reshape(-1, 2)).reshape(-1, 3), axis=1)
        firsts: BOOL_1D = first_equal_rows(corners) == np.arange(len(corners))
        return firsts

    def uvs_at(self, rows: Array, barycentrics: F32_2D) -> F64_2D:
        uvs: F64_2D = np.einsum("pk,pkc->pc", corner_shares(barycentrics), self.uvs[rows])
        return uvs

    def texels(self, texture: Texture, uvs: Array) -> Array:
        """The column and row that each UV reads."""
        size = np.array(self.decode(texture.image).shape[1::-1])
        folded = [
            {"repeat": along % 1, "clamp": along, "mirror": 1 - np.abs(along % 2 - 1)}[wrap]
            for along, wrap in zip(uvs.T, texture.wrap, strict=True)
        ]
        texels: Array = (np.column_stack(folded) * size).clip(0, size - 1).astype(np.int64)
        return texels

    def read(self, texture: Texture, texels: Array) -> F32_2D:
        """RGB as stored, from 0 to 255 at any depth."""
        pixels = self.decode(texture.image)
        values = pixels[texels[:, 1].clip(0, pixels.shape[0] - 1), texels[:, 0].clip(0, pixels.shape[1] - 1)]
        rgb = values[:, :3] if values.shape[1] > 2 else values[:, [0, 0, 0]]
        scaled: F32_2D = rgb * np.float32(255 / np.iinfo(pixels.dtype).max)
        return scaled

    def place(self, row: int, uv: Array | None = None, texture: Texture | None = None) -> Place:
        """At a UV in or beside the face; by default at its centre."""
        corners = self.uvs[row]
        uv = corners.mean(axis=0) if uv is None else uv
        along = np.linalg.lstsq((corners[1:] - corners[0]).T, uv - corners[0])[0].clip(0, 1)
        point = corner_shares(along[None])[0] @ self.level.mesh.positions[self.level.mesh.faces[self.faces[row]]]
        place = replace(self.level.place(self.faces[row], point), uv=(float(uv[0]), float(uv[1])))
        if not (texture := texture or next(iter(self.textures), None)):
            return place
        column, image_row = self.texels(texture, uv[None])[0].tolist()
        return replace(place, image=texture.image.name or None, texel=(column, image_row))

    def finding(
        self, code: str, fault: str, size: float, unit: str, stage: Stage, fix: str, *, rows: Array, place: Place
    ) -> Finding:
        faces = self.faces[np.unique(rows)]
        points = marks(self.level.centers(faces))
        return Finding(
            code=code, fault=fault, size=size, unit=unit, place=place, stage=stage, fix=fix, faces=faces, points=points
        )


def bounds_by_group(groups: Array, uvs: F64_3D) -> F64_3D:
    """The low corners of the groups of faces, and their high ones."""
    bounds = np.full((2, groups.max() + 1, 2), np.array([np.inf, -np.inf])[:, None, None])
    np.minimum.at(bounds[0], groups, uvs.min(axis=1))
    np.maximum.at(bounds[1], groups, uvs.max(axis=1))
    return bounds


def sheets_of(level: Level, decode: Decoder) -> Iterator[Sheet]:
    mesh, members = level.mesh, defaultdict[object, list[Sheet]](list)
    order = np.argsort(mesh.material_ids, kind="stable").astype(np.int32)
    order = order[level.areas[order] > 0]
    for faces in np.split(order, np.flatnonzero(np.diff(mesh.material_ids[order])) + 1) if len(order) else ():
        for normal, color in _textures_laid_alike(level, level.materials[mesh.material_ids[faces[0]]]):
            texture = normal or color
            stored = mesh.uv_sets[texture.uv_set if texture else 0]
            uvs = np.nan_to_num(stored.values[stored.rows(mesh.faces)[faces]]).clip(-_FARTHEST_UV, _FARTHEST_UV)
            if texture:
                sheet = Sheet(level, faces, _transformed(uvs, texture), normal, color, decode)
                members[normal and normal.image, color and color.image].append(sheet)
                continue
            # With no image to say otherwise, each part may be meant for one of its own.
            for rows in np.split(np.arange(len(faces)), np.flatnonzero(np.diff(mesh.part_ids[faces])) + 1):
                key = mesh.material_ids[faces[0]], mesh.part_ids[faces[rows[0]]]
                members[key].append(Sheet(level, faces[rows], uvs[rows].astype(np.float64), None, None, decode))
    for some in members.values():
        faces, uvs = np.concatenate([each.faces for each in some]), np.concatenate([each.uvs for each in some])
        if (sheet := replace(some[0], faces=faces, uvs=uvs)).uv_areas.any():
            yield sheet


def _textures_laid_alike(level: Level, material: Material) -> list[tuple[Texture | None, Texture | None]]:
    """The normal and colour maps, apart where one is laid out differently, as a tiling detail map is."""
    normal, color = level.shader.texture(material, "normal"), level.shader.texture(material, "color")
    if normal and color and replace(normal, image=color.image, nearest=color.nearest, wrap=color.wrap) != color:
        return [(normal, None), (None, color)]
    return [(normal, color)] if level.mesh.uv_sets else []


def _transformed(uvs: Array, texture: Texture) -> F64_3D:
    cosine, sine = math.cos(texture.rotation), math.sin(texture.rotation)
    moved: F64_3D = uvs @ (np.array([[cosine, sine], [-sine, cosine]]) * texture.scale).T + texture.offset
    return moved.clip(-_FARTHEST_UV, _FARTHEST_UV)
