"""Carries colour to a reduced mesh that gets no maps: as vertex colours, and plain materials."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Material, Texture
from polykiln.core.mesh import Attribute, Mesh
from polykiln.formats.images import decode_image
from polykiln.geometry.closest import closest_points
from polykiln.geometry.color import srgb_to_linear
from polykiln.geometry.grouping import group_sums
from polykiln.geometry.texture_sampling import corner_shares
from polykiln.pipeline.high_poly import HighPoly

# A vertex takes the mean of the colours this far along towards the middle of each face around it.
_REACH = 0.5


def paint(high_poly: HighPoly, target: Mesh) -> Mesh:
    source, materials = high_poly.source.mesh, high_poly.source.materials
    corners = target.positions[target.faces]
    middles = corners.mean(1, keepdims=True)
    target = replace(target, material_ids=source.material_ids[closest_points(high_poly.bvh, middles[:, 0]).faces])
    if source.colors is None and not any(material.base_color_texture for material in materials):
        return target

    found = closest_points(high_poly.bvh, (corners + _REACH * (middles - corners)).reshape(-1, 3))
    weights = corner_shares(found.barycentrics)

    def sample(attribute: Attribute, chosen: Array | slice) -> Array:
        rows = attribute.rows(source.faces)[found.faces[chosen]]
        return np.asarray(np.einsum("nk,nkc->nc", weights[chosen], attribute.values[rows]))

    colors = np.ones((len(weights), 4))
    if source.colors:
        colors[:, : source.colors.values.shape[1]] = sample(source.colors, slice(None))
    found_materials = source.material_ids[found.faces]
    for index in np.unique(found_materials):
        texture, chosen = materials[index].base_color_texture, found_materials == index
        if texture and texture.uv_set < len(source.uv_sets):
            colors[chosen] *= _texels_at(texture, sample(source.uv_sets[texture.uv_set], chosen))
    vertices, count = target.faces.reshape(-1), len(target.positions)
    sums = group_sums(vertices, colors, count)
    means = np.clip(sums / np.maximum(np.bincount(vertices, minlength=count), 1)[:, None], 0, 1)
    channels = 3 if all(material.alpha_mode == "opaque" for material in materials) else 4
    return replace(target, colors=Attribute(np.ascontiguousarray(means[:, :channels], np.float32)))


def _texels_at(texture: Texture, uvs: Array) -> Array:
    """Linear RGBA of the nearest texels."""
    pixels = decode_image(texture.image)
    cosine, sine = np.cos(texture.rotation), np.sin(texture.rotation)
    uvs = (uvs * texture.scale) @ np.array([[cosine, -sine], [sine, cosine]]) + texture.offset
    wrapped = [
        {"repeat": along % 1, "clamp": along, "mirror": 1 - np.abs(along % 2 - 1)}[wrap]
        for along, wrap in zip(uvs.T, texture.wrap, strict=True)
    ]
    rows, columns = (np.clip(a * n, 0, n - 1).astype(int) for a, n in zip(wrapped[::-1], pixels.shape, strict=False))
    texels = pixels[rows, columns] / np.iinfo(pixels.dtype).max
    rgba = np.ones((len(uvs), 4))
    rgba[:, :3] = srgb_to_linear(texels[:, :3] if pixels.shape[2] >= 3 else texels[:, :1])
    if pixels.shape[2] in (2, 4):
        rgba[:, 3] = texels[:, -1]
    return rgba


def without_textures(material: Material) -> Material:
    """A factor that scaled a texture would alone be wrong, such as the metallic 1 of every textured glTF."""
    plain = Material()
    return Material(
        name=material.name,
        base_color=material.base_color,
        metallic=plain.metallic if material.metallic_roughness_texture else material.metallic,
        roughness=plain.roughness if material.metallic_roughness_texture else material.roughness,
        emissive=plain.emissive if material.emissive_texture else material.emissive,
        alpha_mode=material.alpha_mode,
        alpha_cutoff=material.alpha_cutoff,
        double_sided=material.double_sided,
        unlit=material.unlit,
        extras=material.extras,
    )
