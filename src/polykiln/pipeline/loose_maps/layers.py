"""What goes into a file: which textures, and which factors. Nothing here is decoded."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from polykiln.core.material import AlphaMode, Image, Material, Texture
from polykiln.pipeline.options.map_requests import GREY_MAPS, Request

ALPHA = 3
_NO_IMAGE = Image("")


class Layer(NamedTuple):
    """One map. A grey one is `bias + gain * channel`, where a missing texture is white."""

    texture: Texture | None
    gain: tuple[float, ...] = (1.0,)  # linear, for each of a colour's channels; a normal map's scale
    bias: float = 0.0
    channel: int = 0


class Alpha(NamedTuple):
    mode: AlphaMode = "opaque"
    cutoff: float = 0.5


class Content(NamedTuple):
    """Materials with equal contents share a file."""

    parts: tuple[str, ...]  # as in `Request`
    layers: tuple[Layer, ...]
    alpha: Alpha
    normals: Layer | None  # those whose lost detail widens its roughness in the mips
    misplaced: tuple[str, ...]  # parts whose texture lies on other UVs than the rest, and was left out


def layers_of(material: Material) -> dict[str, Layer]:
    surface, color, strength = material.metallic_roughness_texture, material.base_color_texture, max(material.emissive)
    return {
        "color": Layer(color, material.base_color),
        "opacity": Layer(None) if material.alpha_mode == "opaque" else Layer(color, material.base_color[3:], 0, ALPHA),
        "normal": Layer(material.normal_texture, (material.normal_scale,)),
        "emissive": Layer(
            material.emissive_texture if strength > 0 else None,
            tuple(each / max(strength, 1) for each in material.emissive),
        ),
        "occlusion": Layer(material.occlusion_texture, (material.occlusion_strength,), 1 - material.occlusion_strength),
        "roughness": Layer(surface, (material.roughness,), channel=1),
        "metallic": Layer(surface, (material.metallic,), channel=2),
    }


def content_of(request: Request, layers: Mapping[str, Layer], alpha: Alpha, *, has_mips: bool) -> Content | None:
    """None for a map that is flat, so that a factor says it all. A packing stands in for factors, and always counts."""
    parts = request.parts
    own = [_layer(part, layers) for part in parts]
    normals = layers.get("normal") if has_mips and {"roughness", "smoothness"} & {*parts} else None
    if len(parts) == 1 and not own[0].texture and not (normals and normals.texture):
        return None
    place = _common_placement(dict(zip(parts, own, strict=True)), layers)
    fits = [layer.texture is None or _placement(layer.texture) == place for layer in own]
    return Content(
        parts,
        tuple(layer if fit else layer._replace(texture=None) for layer, fit in zip(own, fits, strict=True)),
        alpha if {"color", "opacity"} & {*parts} else Alpha(),
        normals if normals and normals.texture and _placement(normals.texture) == place else None,
        tuple(part for part, fit in zip(parts, fits, strict=True) if not fit),
    )


def is_grey(content: Content) -> bool:
    """Whether each part is one channel."""
    return len(content.parts) > 1 or content.parts[0] in GREY_MAPS


def _layer(part: str, layers: Mapping[str, Layer]) -> Layer:
    if part == "smoothness":
        roughness = _layer("roughness", layers)
        return roughness._replace(gain=(-roughness.gain[0],), bias=1 - roughness.bias)
    return layers.get(part) or Layer(None, (float(part != "0"),))


def _common_placement(own: Mapping[str, Layer], layers: Mapping[str, Layer]) -> Texture | None:
    """Shaders read the surface's channels where they read its colour, so occlusion on other UVs gives way."""
    surface = [layer for part, layer in own.items() if part in ("roughness", "smoothness", "metallic", "opacity")]
    beside = [layers[name] for name in ("normal", "color") if surface and name in layers]
    return next((_placement(layer.texture) for layer in (*surface, *beside, *own.values()) if layer.texture), None)


def _placement(texture: Texture) -> Texture:
    return replace(texture, image=_NO_IMAGE, wrap=Texture.wrap, nearest=False)
