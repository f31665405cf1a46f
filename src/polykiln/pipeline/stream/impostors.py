"""A file's last level as the frames of its impostor, where it is one."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.clusters import ImpostorFrames
from polykiln.core.material import Material, Texture
from polykiln.core.scene import Scene
from polykiln.formats.images import decode_image
from polykiln.geometry.color import srgb_to_linear
from polykiln.runtime.impostors import impostor_of


def impostor_frames(level: Scene) -> tuple[ImpostorFrames, Material] | None:
    """With a material that has no textures. None if the level holds more or is spoilt: the cards then serve."""
    meshes = {at: level.meshes[node.mesh] for at, node in enumerate(level.nodes) if node.mesh is not None}
    drawn = [(node, mesh) for node, mesh in meshes.items() if mesh.face_count]
    if len(drawn) != 1:
        return None
    [(node, mesh)] = drawn
    if not (impostor := impostor_of(mesh)) or mesh.material_ids is None or mesh.material_ids[0] < 0:
        return None
    material = level.materials[mesh.material_ids[0]]
    colors, normals = (_pixels(each) for each in (material.base_color_texture, material.normal_texture))
    model_from_ball = level.scene_from_nodes()[node] @ impostor.mesh_from_impostor
    side = len(colors)
    if (
        not colors.shape == normals.shape == (side, side, 4)
        or side < impostor.grid
        or not np.linalg.det(model_from_ball)
    ):
        return None
    frames = ImpostorFrames(model_from_ball, impostor.grid, colors, normals, impostor.screen_coverage)
    return frames, _with_means(material, colors[:, :, 3] > 0)


def _pixels(texture: Texture | None) -> Array:
    pixels = decode_image(texture.image) if texture else np.full((1, 1, 3), 255, np.uint8)
    return pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)


def _with_means(material: Material, is_covered: Array) -> Material:
    def covered(texture: Texture | None) -> Array:
        pixels = _pixels(texture)
        rows = pixels[is_covered] if pixels.shape[:2] == is_covered.shape and is_covered.any() else pixels[0]
        return np.asarray(rows[:, [0, 1, 2] if rows.shape[1] > 2 else [0, 0, 0]] / 255)

    _, roughness, metallic = covered(material.metallic_roughness_texture).mean(axis=0).tolist()
    emissive = srgb_to_linear(covered(material.emissive_texture)).mean(axis=0) * material.emissive
    plain = Material(material.name, material.base_color, unlit=material.unlit, emissive=tuple(emissive.tolist()))
    return replace(plain, roughness=material.roughness * roughness, metallic=material.metallic * metallic)
