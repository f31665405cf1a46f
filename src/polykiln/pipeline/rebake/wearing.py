"""The low poly's own scene, wearing the baked maps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polykiln.compiler.bake import Baked
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import PolyMesh
from polykiln.core.scene import Scene
from polykiln.geometry.polygons import faces_by_id
from polykiln.pipeline.dressing.map_files import PACKED_IMAGE, encode_maps
from polykiln.pipeline.loose_maps.composing import in_eight_bits
from polykiln.pipeline.options.maps import MATERIAL_MAPS
from polykiln.pipeline.rebake.low_poly import LowPoly
from polykiln.pipeline.rebake.texture_sets import Atlas, TextureSets


def with_maps(material: Material, baked: Baked, atlas: Atlas, high_materials: Sequence[Material]) -> Material:
    """What was not baked stays as the artist had it."""
    maps = {name: in_eight_bits(name, pixels) for name, pixels in baked.maps.items() if name in MATERIAL_MAPS}
    images = encode_maps(replace(baked, maps=maps), may_be_constant=()).images
    wrap: Any = ("repeat" if atlas.wraps else "clamp",) * 2
    textures = {
        key: Texture(Image(f"{material.name or 'baked'}.{key}", data), wrap=wrap) for key, data in images.items()
    }
    changes: dict[str, Any] = {name: 1.0 for name in ("roughness", "metallic") if name in maps}
    if changes:
        changes["metallic_roughness_texture"] = textures[PACKED_IMAGE]
        if material.metallic_roughness_texture:  # alone, the factor that scaled it would be wrong
            changes = {"roughness": Material.roughness, "metallic": Material.metallic} | changes
    if "normal" in maps:
        changes |= {"normal_texture": textures["normal"], "normal_scale": 1.0}
    if "occlusion" in maps:
        changes |= {"occlusion_texture": textures[PACKED_IMAGE], "occlusion_strength": 1.0}
    if "emissive" in maps:
        strength = float(np.max(baked.ranges.get("emissive", 1.0)))
        changes |= {"emissive_texture": textures["emissive"], "emissive": (strength,) * 3}
    if "color" in maps:
        changes |= {"base_color_texture": textures["color"], "base_color": Material.base_color}
        if maps["color"].shape[2] == 4 and maps["color"][..., 3].min() < 255:
            blends = any(each.alpha_mode == "blend" for each in high_materials)
            changes |= {"alpha_mode": "blend" if blends else "mask", "alpha_cutoff": Material.alpha_cutoff}
    return replace(material, **changes)


def worn_scene(low: LowPoly, sets: TextureSets, worn: Sequence[Material], *, keeps_colors: bool) -> Scene:
    """`worn` has a material for each atlas. Faces that were not baked keep their own."""
    flat, scene = low.flat, low.scene
    ids = flat.mesh.material_ids + np.int32(len(worn))
    ids[low.kept] = sets.face_atlases
    used, renumbered = np.unique(ids, return_inverse=True)
    offered = [*worn, *flat.materials]
    meshes: list[PolyMesh] = []
    numbers: dict[int, int] = {}
    nodes = [replace(node, mesh=None, lods=()) for node in scene.nodes]
    for part, faces in faces_by_id(flat.mesh.part_ids):
        node = flat.layout.parts[part].node
        index = scene.nodes[node].mesh
        assert index is not None
        if index not in numbers:
            numbers[index], mesh = len(meshes), scene.meshes[index]
            colors = mesh.colors if keeps_colors else None
            meshes.append(replace(mesh, material_ids=renumbered[faces].astype(np.int32), colors=colors))
        nodes[node] = replace(nodes[node], mesh=numbers[index])
    materials = tuple(offered[index] for index in used)
    return replace(scene, nodes=tuple(nodes), meshes=tuple(meshes), materials=materials, screen_coverages=())
