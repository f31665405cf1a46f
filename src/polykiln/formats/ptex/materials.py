"""One mesh's Ptex files as the textures of a material: colour spaces, channels and ranges."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Displacement, FaceTexels, Image, Material, Texture
from polykiln.core.mesh import PolyMesh
from polykiln.formats.checks import quoted
from polykiln.formats.ptex.cages import is_ours
from polykiln.formats.ptex.fitting import Grids
from polykiln.formats.ptex.layout import Ptex
from polykiln.geometry.color import linear_to_srgb
from polykiln.geometry.ptex.grids import resized, stored_as
from polykiln.geometry.ptex.neighbours import face_lengths, link_faces

_WHITE = 65_535
# Integers state no length. Black to white is then this share of the cage's diagonal.
_GUESSED_RANGE = 0.02
GUESSED_SCALE_ADVICE = "Export it as floats, or give --subdivide and --displacement-scale."


@dataclass(frozen=True, eq=False)
class FittedMap:
    name: str
    ptex: Ptex
    grids: Grids  # on the mesh
    stated: tuple[float, float] | None = None  # the model's own gain and bias for it


class Dresser:
    def __init__(self, mesh: PolyMesh, warnings: list[str]) -> None:
        self._mesh, self._warnings = mesh, warnings
        self._links, self._lengths = link_faces(mesh), face_lengths(mesh)
        # The mesh's materials share what they make of the same files.
        self._color_texture, self._packed = functools.cache(self._new_color_texture), functools.cache(self._new_packed)
        self._glow, self._normal = functools.cache(self._new_glow), functools.cache(self._new_normal)
        self._layer = functools.cache(self._new_layer)

    def dressed(self, material: Material, maps: Mapping[str, FittedMap]) -> Material:
        """`maps` are by role."""
        changes: dict[str, Any] = {}
        if "color" in maps or ("opacity" in maps and not material.base_color_texture):
            changes |= self._color(material, maps.get("color"), maps.get("opacity"))
        if glow := maps.get("emissive"):
            changes["emissive_texture"], peak = self._glow(glow)
            changes["emissive"] = tuple(
                peak * each for each in (material.emissive if any(material.emissive) else [1] * 3)
            )
        if packed := {role: maps[role] for role in ("roughness", "metallic") if role in maps}:
            changes["metallic_roughness_texture"] = self._packed(None, maps.get("roughness"), maps.get("metallic"))
            changes |= dict.fromkeys(packed, 1.0)
        if occlusion := maps.get("occlusion"):
            changes["occlusion_texture"] = self._packed(occlusion)
        if (normal := maps.get("normal")) and (texture := self._normal(normal)):
            changes["normal_texture"] = texture
        if displacement := maps.get("displacement"):
            changes["displacements"] = (*material.displacements, self._layer(displacement))
        return replace(material, **changes)

    def _texture(
        self, named_after: FittedMap, parts: list[Grids | None], ends: tuple[float, float] = (0, 1)
    ) -> Texture:
        """Their channels side by side, at the largest of their sizes. None is white."""
        given = [each for each in parts if each]
        log_sizes, is_deep = (
            np.max([each.log_sizes for each in given], axis=0),
            any(each.texels.itemsize > 1 for each in given),
        )
        columns = [each and _at(each, log_sizes, is_deep=is_deep) for each in parts]
        some = next(each for each in columns if each is not None)
        white = np.full_like(some[:, :1], np.iinfo(some.dtype).max)
        texels = np.hstack([white if each is None else each for each in columns])
        image = Image(named_after.name, faces=FaceTexels(log_sizes, texels, self._links, self._lengths, ends))
        return Texture(image, uv_set=1, wrap=("clamp", "clamp"))

    def _color(self, material: Material, color: FittedMap | None, opacity: FittedMap | None) -> dict[str, Any]:
        """A paint layer's alpha says where it was painted, so it counts only where the material asks for it."""
        stated = color.ptex.metadata.get("PolykilnAlphaMode") if color else None
        mode = stated if isinstance(stated, str) and stated in ("mask", "blend") else None
        opacity = opacity or (color if mode else None)
        tint = (1.0, 1.0, 1.0) if color else material.base_color[:3]
        return {
            "base_color_texture": self._color_texture(color, opacity),
            "base_color": (*tint, 1.0 if opacity else material.base_color[3]),
            "alpha_mode": mode or ("blend" if opacity and material.alpha_mode == "opaque" else material.alpha_mode),
        }

    def _new_color_texture(self, color: FittedMap | None, opacity: FittedMap | None) -> Texture:
        parts: list[Grids | None] = [_srgb(color)] if color else [None] * 3
        if opacity:
            parts.append(_plane(opacity, opacity.ptex.alpha))
        return self._texture(next(filter(None, (color, opacity))), parts)

    def _new_packed(self, *channels: FittedMap | None) -> Texture:
        return self._texture(next(filter(None, channels)), [_plane(each) if each else None for each in channels])

    def _new_glow(self, glow: FittedMap) -> tuple[Texture, float]:
        """With what its white stands for."""
        light = _without_alpha(glow)
        peak = float(np.nan_to_num(light, posinf=0).max(initial=1)) if light.dtype.kind == "f" else 1.0
        return self._texture(glow, [_srgb(glow, peak)]), peak

    def _new_normal(self, normal: FittedMap) -> Texture | None:
        """Each face has a tangent frame of its own, so only normals in the mesh's axes can be filtered across faces."""
        values = _without_alpha(normal)
        if values.shape[1] == 3 and not normal.ptex.turns_vectors:
            is_signed = values.dtype.kind == "f" and np.nan_to_num(values).min() < 0
            shares = _integers(values / 2 + 0.5 if is_signed else values)
            if is_ours(normal.ptex.metadata) or (shares[:, 2] < np.iinfo(shares.dtype).max // 2).any():
                return self._texture(normal, [Grids(normal.grids.log_sizes, shares)])
        self._warnings.append(f"{quoted(normal.name)} was left out: only Ptex normals in object space are read.")
        return None

    def _new_layer(self, displacement: FittedMap) -> Displacement:
        name, values = quoted(displacement.name), _without_alpha(displacement)
        is_vector = values.shape[1] == 3 and bool((values != values[:, :1]).any())
        if is_vector and displacement.ptex.turns_vectors:
            raise PolykilnError(f"{name} holds vectors in each face's tangent space. Export them in object space.")
        values, (gain, bias) = values if is_vector else values[:, :1], displacement.stated or (1.0, 0.0)
        low, extent = 0.0, 1.0
        if values.dtype.kind == "f":
            values = np.nan_to_num(values.astype(np.float32), posinf=0, neginf=0)
            low, extent = float(values.min()), float(values.max()) - float(values.min()) or 1.0
            values = _integers((values - low) / extent)
        elif displacement.stated is None:
            gain = _GUESSED_RANGE * float(np.linalg.norm(np.ptp(np.nan_to_num(self._mesh.positions), axis=0)))
            bias = -gain / 2
            self._warnings.append(
                f"{name} holds integers, which state no length, so black to white was taken as {bias:.3g} to "
                f"{-bias:.3g}. {GUESSED_SCALE_ADVICE}"
            )
        texture = self._texture(displacement, [Grids(displacement.grids.log_sizes, values)], (low, low + extent))
        return Displacement(texture, gain * extent, bias + gain * low, is_vector)


def _at(grids: Grids, log_sizes: Array, *, is_deep: bool) -> Array:
    texels = grids.texels if np.array_equal(grids.log_sizes, log_sizes) else resized(*grids, log_sizes)
    return texels * np.uint16(257) if is_deep and texels.itemsize == 1 else texels


def _without_alpha(fitted: FittedMap) -> Array:
    """One channel or three."""
    texels = fitted.grids.texels
    channels = [each for each in range(texels.shape[1]) if each != fitted.ptex.alpha] or [0]
    return texels[:, channels[: 3 if len(channels) >= 3 else 1]]


def _integers(values: Array) -> Array:
    if values.dtype.kind == "u":
        return values
    return stored_as(np.nan_to_num(values.astype(np.float32)).clip(0, 1) * _WHITE, np.dtype(np.uint16))


def _srgb(fitted: FittedMap, peak: float = 1.0) -> Grids:
    """As with images, integers are in sRGB already, and floats hold linear light."""
    values = _without_alpha(fitted)
    if values.dtype.kind == "f":
        values = _integers(linear_to_srgb(np.nan_to_num(values.astype(np.float32) / peak).clip(0, 1)))
    return Grids(fitted.grids.log_sizes, values.repeat(3 // values.shape[1], axis=1))


def _plane(fitted: FittedMap, channel: int | None = None) -> Grids:
    values = _without_alpha(fitted)[:, :1] if channel is None else fitted.grids.texels[:, channel, None]
    return Grids(fitted.grids.log_sizes, _integers(values))
