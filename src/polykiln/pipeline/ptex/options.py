"""What --displacement-map, its scale and its midpoint do to Ptex."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.core.material import TEXTURE_SLOTS, Displacement, Material
from polykiln.core.scene import Scene
from polykiln.formats.checks import quoted
from polykiln.formats.ptex.materials import GUESSED_SCALE_ADVICE
from polykiln.formats.ptex.wearing import Map, opened, with_ptex
from polykiln.formats.ptex_names import is_ptex_name
from polykiln.formats.units import METRES, as_told, our_space_from
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.subdivision import SubdivisionOptions
from polykiln.pipeline.ptex import has_ptex


def with_options(scene: Scene, options: Options) -> Scene:
    """`scene` was read with their `up` and `unit`."""
    if path := options.displacement_map:
        is_turned = not (scene.states_units or has_ptex(scene))
        scene = replace(_unguessed(scene), materials=tuple(_displaced_by(each, path) for each in scene.materials))
        if is_ptex_name(path.name):
            scene = _wearing(_turned_back(scene, options) if is_turned else scene, path)
            scene = as_told(scene, up=options.up, unit=options.unit) if is_turned else scene
    scene = scene if options.displacement_scale is None else _unguessed(scene)
    materials = tuple(
        replace(each, displacements=tuple(_as_told(layer, options) for layer in each.displacements))
        for each in scene.materials
    )
    return replace(scene, materials=materials)


def _unguessed(scene: Scene) -> Scene:
    return replace(scene, warnings=tuple(each for each in scene.warnings if not each.endswith(GUESSED_SCALE_ADVICE)))


def _displaced_by(material: Material, path: Path) -> Material:
    """With no displacement of its own. If that file lies beside the model, it may have been taken for colour."""
    worn = {slot: each.image for slot in TEXTURE_SLOTS if (each := getattr(material, slot))}
    slots: dict[str, Any] = {slot: None for slot, image in worn.items() if image.faces and image.name == path.name}
    layers = tuple(layer for layer in material.displacements if not layer.texture.image.faces)
    return replace(material, displacements=layers, cage_map=None, **slots)


def _turned_back(scene: Scene, options: Options) -> Scene:
    """Ptex is in the axes and the unit of the cage's file."""
    metres = METRES[options.unit or "m"]
    turn = np.float32(our_space_from(options.up or "y", 1.0)[:3, :3])
    meshes = tuple(
        replace(
            mesh,
            positions=mesh.positions @ turn / np.float32(metres),
            normals=mesh.normals and replace(mesh.normals, values=mesh.normals.values @ turn),
        )
        for mesh in scene.meshes
    )
    return replace(scene, meshes=meshes, origin=scene.origin @ turn / metres)


def _wearing(scene: Scene, path: Path) -> Scene:
    try:
        data = path.read_bytes()
    except OSError as error:
        name = quoted(str(path))
        raise PolykilnError(f"the displacement map {name} cannot be read: {error.strerror}. Check the path.") from None
    return with_ptex(scene, (), {"displacement": Map(path.name, opened(path.name, data))})


def _as_told(layer: Displacement, options: SubdivisionOptions) -> Displacement:
    if (image := layer.texture.image.faces) is None:
        return layer
    (black, white), scale, midpoint = image.ends, options.displacement_scale, options.displacement_midpoint
    gain = layer.scale / (white - black)
    midpoint = black - layer.bias / (gain or 1) if midpoint is None else midpoint
    gain = gain if scale is None else scale
    return replace(layer, scale=gain * (white - black), bias=gain * (black - midpoint))
