"""The displacement maps of cages as layers. Files seldom say all about them, so options and pixels say the rest."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import CageMap, Displacement, Image, Material
from polykiln.core.scene import Scene
from polykiln.core.warning_kinds import warning
from polykiln.formats.checks import quoted
from polykiln.formats.images import decode_image
from polykiln.formats.linked_files import LinkedFiles
from polykiln.formats.material_maps import with_materials
from polykiln.formats.material_packing import CAGE_MAPS_LEFT_OUT
from polykiln.formats.material_plans import MapPlan, MaterialPlan
from polykiln.formats.ptex_names import is_ptex_name
from polykiln.formats.units import METRES
from polykiln.pipeline.options.subdivision import SubdivisionOptions

_WHITE = np.iinfo(np.uint16).max
_GREY = 0.5
# Sculpting tools write float maps around 0 or around grey. Most of a surface is near the midpoint, whichever it is.
_NEAR_GREY = 0.1
# Of a map's range. Compression tints a grey image by less than this.
_LEAST_TINT = 0.02
_MOST_SAMPLES_ACROSS = 512


class _Values(NamedTuple):
    """A texel from 0 to 1 stands for `least + span * texel`."""

    image: Image
    least: float
    span: float
    is_vector: bool
    is_float: bool
    samples: Array  # of its first channel, without the zeros that fill the space between charts


def with_cage_layers(scene: Scene, options: SubdivisionOptions, unit: str | None = None) -> Scene:
    """Each material's `cage_map` becomes the last of its `displacements`, in the units of its meshes."""
    if options.displacement_map and not is_ptex_name(options.displacement_map.name):
        scene = _wearing(scene, options.displacement_map, 1.0 if scene.states_units else METRES[unit or "m"])
    maps = [material.cage_map for material in scene.materials if material.cage_map]
    warnings = [each for each in scene.warnings if not each.endswith(CAGE_MAPS_LEFT_OUT)]
    scale, midpoint = options.displacement_scale, options.displacement_midpoint
    if not maps:
        if (scale, midpoint) != (None, None):
            warnings.append(warning("ignored", "There is no displacement map for the scale or midpoint to act on."))
        return replace(scene, warnings=tuple(warnings))
    decode = functools.cache(_decoded)
    read = {each: decode(each.texture.image, each.channel, each.is_vector) for each in maps}
    usual = _usual_midpoint(list(read.values()))
    if scale is None and (unstated := next((each for each in maps if each.scale is None), None)):
        name, middle = quoted(unstated.texture.image.name), usual if midpoint is None else midpoint
        advice = "If the sculpt looks wrong, give --displacement-scale and --displacement-midpoint"
        warnings.append(f"{name} was applied at a scale of 1, with {middle:g} as its midpoint. {advice}.")

    def layer(stated: CageMap) -> Displacement:
        values, own_scale = read[stated], 1.0 if stated.scale is None else stated.scale
        own_midpoint = usual if stated.bias is None else -stated.bias / (own_scale or 1)
        gain = (own_scale if scale is None else scale) * stated.unit
        bias = gain * (values.least - (own_midpoint if midpoint is None else midpoint))
        return Displacement(replace(stated.texture, image=values.image), gain * values.span, bias, values.is_vector)

    materials = tuple(
        replace(each, cage_map=None, displacements=(*each.displacements, layer(each.cage_map)))
        if each.cage_map
        else each
        for each in scene.materials
    )
    return replace(scene, materials=materials, warnings=tuple(warnings))


def _wearing(scene: Scene, path: Path, unit: float) -> Scene:
    """On every mesh that has UVs."""
    if not any(mesh.uv_sets for mesh in scene.meshes):
        raise PolykilnError("it has no UVs for --displacement-map to lie on. Export it again with its UVs.")
    materials, meshes = [replace(each, cage_map=None) for each in scene.materials], list(scene.meshes)
    mapped = [index for index, mesh in enumerate(meshes) if mesh.uv_sets]
    for index in mapped:
        ids = meshes[index].material_ids
        ids = np.full(meshes[index].face_count, -1, np.int32) if ids is None else ids
        if (ids < 0).any():
            materials[len(scene.materials) :] = [Material(name="default")]
        meshes[index] = replace(meshes[index], material_ids=np.where(ids < 0, np.int32(len(scene.materials)), ids))
    files, plan = LinkedFiles(path), MapPlan(path.name, cage_map=CageMap(unit=unit))
    plans = [MaterialPlan(each, {"displacement": plan}) for each in materials]
    tiled, worn = with_materials([meshes[index] for index in mapped], plans, files)
    if not any(each.cage_map for each in worn):
        raise PolykilnError(f"the displacement map {quoted(str(path))} was not found, or is empty. Check the path.")
    for index, mesh in zip(mapped, tiled, strict=True):
        meshes[index] = mesh
    return replace(
        scene, meshes=tuple(meshes), materials=worn, warnings=(*scene.warnings, *dict.fromkeys(files.warnings))
    )


def _decoded(image: Image, channel: int | None, is_vector: bool | None) -> _Values:
    """Floats become 16 bits over their own range."""
    pixels = decode_image(image, keeps_floats=True)
    is_float = pixels.dtype.kind == "f"
    if is_float:
        pixels = np.nan_to_num(pixels, copy=False, posinf=0, neginf=0)
    stride = max(pixels.shape[:2]) // _MOST_SAMPLES_ACROSS + 1
    some = pixels[::stride, ::stride].astype(np.float64)
    is_vector = pixels.shape[2] > 2 and (_holds_vectors(some) if is_vector is None else is_vector)
    first = min(channel or 0, pixels.shape[2] - 1) if pixels.shape[2] > 2 or channel == 3 else 0
    pixels, samples = (
        pixels[:, :, :3] if is_vector else pixels[:, :, first, None],
        some[:, :, 0 if is_vector else first],
    )
    least, span = (float(pixels.min()), float(pixels.max()) - float(pixels.min())) if is_float else (0.0, 1.0)
    if is_float:
        pixels = ((pixels - least) * (_WHITE / (span or 1)) + 0.5).astype(np.uint16)
    stored = Image(image.name, pixels=np.ascontiguousarray(pixels))
    return _Values(stored, least, span, is_vector, is_float, samples[samples != 0])


def _holds_vectors(pixels: Array) -> bool:
    """Heights are grey, or in red alone."""
    colors = pixels[:, :, :3]
    return bool(colors[:, :, 1:].any() and np.ptp(colors, axis=2).mean() > _LEAST_TINT * np.ptp(colors))


def _usual_midpoint(maps: list[_Values]) -> float:
    """One for all maps, or UDIM tiles would part."""
    floats = [each for each in maps if each.is_float]
    if not floats:
        return _GREY
    samples = np.concatenate([each.samples for each in floats])
    return _GREY if len(samples) and abs(np.median(samples) - _GREY) < _NEAR_GREY else 0.0
