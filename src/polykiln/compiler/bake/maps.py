"""Each map: what it is made from, and how it is stored. docs/baking.md says the same for users."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from polykiln.compiler.bake.filtering import DIRECTION, LINEAR, SRGB
from polykiln.compiler.bake.source import BakeSource
from polykiln.compiler.bake.surface import Surface
from polykiln.core.arrays import F32_2D, Array
from polykiln.formats.surface_shading import Channel

Ends: TypeAlias = tuple[float, float] | tuple[tuple[float, ...], tuple[float, ...]]
"""The values that black and white stand for."""

# These layers cost many rays each. They are noisy until they have been shared between texels.
GATHERED_LAYERS = ("openness", "unpainted_openness", "depths")
# Where these layers change sharply, texels get more samples. Each has the curve on which that is judged.
WATCHED_LAYERS = {
    "tangent_normals": DIRECTION,
    "normals": DIRECTION,
    "vertex_normals": DIRECTION,
    "base_color": SRGB,
    "emissive": SRGB,
    "roughness_metallic": LINEAR,
}


@dataclass(frozen=True)
class MapKind:
    layers: tuple[str, ...]  # methods of `Surface`, which are averaged over each texel
    compose: Callable[[Surface], Array] | None = None  # from those averages; None is the first layer as it is
    channels: int = 3
    curve: int = LINEAR
    dtype: type[np.unsignedinteger] = np.uint8
    sharpened: bool = False
    texture: Channel | None = None  # the source's textures that it reads
    # Stored over a range that is known only at the end: from zero, about zero, or about zero without the outliers.
    fitted: Literal["positive", "signed", "typical"] | None = None


def fixed_ends(source: BakeSource, name: str) -> Ends | None:
    if name == "position":
        box = source.bvh.boxes[0].tolist()
        return tuple(box[:3]), tuple(box[4:7])
    brightest = max(max(material.emissive) for material in source.used_materials)
    return (0.0, float(brightest)) if name == "emissive" and brightest > 1 else None


def _partly_painted_occlusion(surface: Surface) -> Array:
    """A material's own occlusion texture is the artist's word, and is carried over."""
    painted, gathered = surface.value("painted_occlusion"), surface.value("unpainted_openness")
    return np.asarray(painted[:, :1] + (1 - painted[:, 1:]) * gathered[:, 3:] / np.maximum(gathered[:, :1], 1e-6))


def _bent_normal(surface: Surface) -> Array:
    # Where no ray escapes, the normal itself is left.
    return surface.in_tangent_space(
        surface.value("openness")[:, :3] + np.float32(0.01) * surface.value("vertex_normals")
    )


def _id_colors(surface: Surface) -> F32_2D:
    return np.asarray(surface.source.id_palette.colors_of(surface.matches.faces) / np.float32(255))


_GUIDES = ("positions", "vertex_normals")

MAPS: dict[str, MapKind] = {
    "normal": MapKind(("tangent_normals",), curve=DIRECTION, sharpened=True, texture="normal"),
    "color": MapKind(("base_color",), curve=SRGB, sharpened=True, texture="color"),
    "occlusion": MapKind(("openness", *_GUIDES), lambda surface: surface.value("openness")[:, 3:], channels=1),
    "roughness": MapKind(
        ("roughness_metallic",),
        lambda surface: surface.value("roughness_metallic")[:, :1],
        channels=1,
        texture="metallic_roughness",
    ),
    "metallic": MapKind(
        ("roughness_metallic",),
        lambda surface: surface.value("roughness_metallic")[:, 1:],
        channels=1,
        texture="metallic_roughness",
    ),
    "emissive": MapKind(("emissive",), curve=SRGB, texture="emissive"),
    "height": MapKind(("heights",), channels=1, dtype=np.uint16, fitted="signed"),
    "curvature": MapKind(("curvatures",), channels=1, dtype=np.uint16, texture="normal", fitted="typical"),
    "thickness": MapKind(
        ("depths", *_GUIDES), lambda surface: surface.value("depths")[:, 3:], channels=1, fitted="positive"
    ),
    "bent-normal": MapKind(("openness", *_GUIDES), _bent_normal, curve=DIRECTION),
    "object-normal": MapKind(("normals",), curve=DIRECTION, sharpened=True, texture="normal"),
    "position": MapKind(("positions",), dtype=np.uint16),
    "id": MapKind((), _id_colors),
}
MAP_NAMES = tuple(MAPS)
_PAINTED_OCCLUSION = MapKind(
    ("painted_occlusion",), lambda surface: surface.value("painted_occlusion")[:, :1], channels=1, texture="occlusion"
)
_PARTLY_PAINTED_OCCLUSION = MapKind(
    ("unpainted_openness", "painted_occlusion", *_GUIDES), _partly_painted_occlusion, channels=1, texture="occlusion"
)


def kind_of(source: BakeSource, name: str) -> MapKind:
    used = source.used_materials
    if name == "color" and any(material.alpha_mode != "opaque" for material in used):
        return replace(MAPS[name], channels=4)
    if name == "occlusion" and any(painted := [source.shader.texture(material, "occlusion") for material in used]):
        return _PAINTED_OCCLUSION if all(painted) else _PARTLY_PAINTED_OCCLUSION
    return MAPS[name]
