"""An atlas, and maps in it, for a source that has no textures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polykiln.compiler.bake import BakeSource, bake
from polykiln.compiler.bake.filtering import DIRECTION, SRGB
from polykiln.compiler.drape import Draped, bake_vertices, drape
from polykiln.compiler.texture.tiling import Use, side_for, tiled
from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.warning_kinds import of_kind, warning
from polykiln.geometry.normals import shading_normals
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE
from polykiln.pipeline.stages import Stages

# Unless maps are named, an atlas is given up beyond these: its seams would hold back the coarse levels.
_MOST_LEFT_OUT, _MOST_CHARTS = 50_000, 2_000
# The unwrapper takes 1.5 GB for so many.
_MOST_LEFT_OUT_IF_ASKED = 2_000_000
_LEAST_DEFAULT_SIZE, _MOST_DEFAULT_SIZE = 512, 8192
_TEXELS_TO_A_TRIANGLE = 256
# Occlusion is smooth, and is traced against a reduced copy.
_MOST_OCCLUSION_SIZE = 1024
_SLOTS = {"color": "base_color_texture", "normal": "normal_texture", "occlusion": "occlusion_texture"}


def with_baked_maps(
    mesh: Mesh, materials: Sequence[Material], options: Options, stages: Stages, warnings: list[str]
) -> tuple[Mesh, list[Material]]:
    """Materials keep their factors, which hold roughness, metal and glow exactly."""
    maps = _maps_for(mesh, options)
    size = side_for(options.texture_size or default_size(len(mesh.faces)))
    if lacking := [name for name in options.maps or () if name not in maps]:
        cause = "A stream bakes only normal, occlusion and, from vertex colours, color"
        warnings.append(warning("ignored", f"{cause}. Not baked: {', '.join(lacking)}."))
    if not maps:
        return mesh, list(materials)
    with stages.running("unwrap"):
        draped = _draped(mesh, size, options)
    if draped is None:
        cause = "The source has too many small or intricate pieces for an atlas to help, so it got no maps"
        warnings.append(warning("atlas", f"{cause}. To bake them even so, name them with --maps."))
        return mesh, list(materials)
    warnings += of_kind("atlas", draped.unwrapped.warnings and [_crowded(draped)])
    mesh = replace(mesh, uv_sets=(draped.uvs,))
    with stages.running("bake"):
        images = _of_vertices(mesh, materials, maps, size)
        if "occlusion" in maps:
            images["occlusion"] = _occlusion(draped, min(size, _MOST_OCCLUSION_SIZE), options, warnings)
    uses = {"color": Use("color-and-alpha"), "normal": Use("object-normals"), "occlusion": Use("plain")}
    with stages.running("encode"):
        slots: dict[str, Any] = {}
        for name, pixels in images.items():
            slots[_SLOTS[name]] = Texture(
                Image(name, tiles=tiled(pixels, len(pixels), uses[name])), wrap=("clamp",) * 2
            )
    slots |= {"normal_scale": 1.0, "occlusion_strength": 1.0}
    return replace(mesh, colors=None if "color" in maps else mesh.colors), [replace(m, **slots) for m in materials]


def default_size(triangles: int) -> int:
    """The usual one, but for a low poly, and for a source with more triangles than that has texels."""
    usual = min(math.sqrt(_TEXELS_TO_A_TRIANGLE * triangles), DEFAULT_TEXTURE_SIZE)
    return side_for(math.ceil(min(max(usual, math.sqrt(triangles), _LEAST_DEFAULT_SIZE), _MOST_DEFAULT_SIZE)))


def _maps_for(mesh: Mesh, options: Options) -> list[str]:
    if options.maps is not None:
        return [name for name in _SLOTS if name in options.maps and (name != "color" or mesh.colors)]
    if mesh.colors is None:
        return ["normal", "occlusion"]
    # Colours that are given by corner may change at an edge, and texels would blur that.
    return ["color", "normal"] if mesh.colors.indices is None else ["normal"]


def _draped(mesh: Mesh, size: int, options: Options) -> Draped | None:
    most = _MOST_LEFT_OUT_IF_ASKED if options.maps else _MOST_LEFT_OUT
    draped = drape(mesh, texture_size=size, most_left_out=most, follows_vertices=options.texel_distribution != "even")
    if draped is None and options.maps:
        raise PolykilnError(
            f"over {most:,} of its triangles are in pieces too small or intricate for an atlas. Add --maps none."
        )
    return draped if draped and (options.maps or draped.unwrapped.charts <= _MOST_CHARTS) else None


def _crowded(draped: Draped) -> str:
    cause = f"With {draped.unwrapped.charts:,} UV charts, the maps may look blurred, and colours may bleed"
    return f"{cause}. With --maps none, the vertices keep their own colours and normals."


def _of_vertices(mesh: Mesh, materials: Sequence[Material], maps: Sequence[str], size: int) -> dict[str, Array]:
    layers = {}
    if "color" in maps and mesh.colors:
        channels = 4 if any(material.alpha_mode != "opaque" for material in materials) else 3
        layers["color"] = Attribute(np.ascontiguousarray(mesh.colors.values[:, :channels]), mesh.colors.indices), SRGB
    if "normal" in maps:
        layers["normal"] = mesh.normals or shading_normals(mesh), DIRECTION
    return dict(zip(layers, bake_vertices(mesh, list(layers.values()), size), strict=True)) if layers else {}


def _occlusion(draped: Draped, size: int, options: Options, warnings: list[str]) -> Array:
    mesh = replace(draped.reference, normals=draped.reference.normals or shading_normals(draped.reference))
    source = BakeSource.of(mesh, [Material()])
    rays, target = options.occlusion_rays, draped.unwrapped.mesh
    baked = bake(source, target, size=size, maps=["occlusion"], device=options.device, occlusion_rays=rays)
    warnings += of_kind("machine", baked.warnings)
    return baked.maps["occlusion"]
