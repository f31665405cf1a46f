"""Ptex as a source, as something to draw, and as an output. docs/ptex.md describes all three."""

from dataclasses import replace
from typing import Any

from polykiln.core.material import TEXTURE_SLOTS, Material, wears_ptex
from polykiln.core.scene import Scene
from polykiln.formats.ptex_names import is_ptex_name
from polykiln.pipeline.options import Options


def has_ptex(scene: Scene) -> bool:
    return any(map(wears_ptex, scene.materials))


def in_atlases(scene: Scene, *, keeps_polygons: bool = False) -> Scene:
    """With no Ptex left, as stages and writers need it: see `expanding`."""
    if not has_ptex(scene):
        return scene
    from polykiln.pipeline.ptex.expanding import expanded

    return expanded(scene, keeps_polygons=keeps_polygons)


def as_asked(scene: Scene, options: Options) -> Scene:
    """With the displacement options applied, as far as they concern Ptex."""
    names_ptex = options.displacement_map and is_ptex_name(options.displacement_map.name)
    if options.map_options == (None, None, None) or not (names_ptex or has_ptex(scene)):
        return scene
    from polykiln.pipeline.ptex.options import with_options

    return with_options(scene, options)


def stripped(scene: Scene) -> Scene:
    """Its cages as they are, without their Ptex."""

    def bare(material: Material) -> Material:
        slots: dict[str, Any] = {
            slot: None for slot in TEXTURE_SLOTS if (each := getattr(material, slot)) and each.image.faces
        }
        layers = tuple(layer for layer in material.displacements if not layer.texture.image.faces)
        return replace(material, displacements=layers, **slots)

    return replace(scene, materials=tuple(map(bare, scene.materials))) if has_ptex(scene) else scene
