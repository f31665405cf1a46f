"""Ptex as a source, as something to draw, and as an output. docs/ptex.md describes all three."""

from dataclasses import replace
from typing import Any

from polykiln.core.material import TEXTURE_SLOTS, Material, wears_ptex
from polykiln.core.scene import Scene


def has_ptex(scene: Scene) -> bool:
    return any(map(wears_ptex, scene.materials))


def in_atlases(scene: Scene, *, keeps_polygons: bool = False) -> Scene:
    """With no Ptex left, as stages and writers need it: see `expanding`."""
    if not has_ptex(scene):
        return scene
    from polykiln.pipeline.ptex.expanding import expanded

    return expanded(scene, keeps_polygons=keeps_polygons)


def stripped(scene: Scene) -> Scene:
    """Its cages as they are, without their Ptex."""

    def bare(material: Material) -> Material:
        slots: dict[str, Any] = {
            slot: None for slot in TEXTURE_SLOTS if (each := getattr(material, slot)) and each.image.faces
        }
        layers = tuple(layer for layer in material.displacements if not layer.texture.image.faces)
        return replace(material, displacements=layers, **slots)

    return replace(scene, materials=tuple(map(bare, scene.materials))) if has_ptex(scene) else scene
