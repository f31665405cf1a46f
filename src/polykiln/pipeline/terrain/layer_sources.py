"""Where a layer's images come from: a built-in material, files, a noise or a tile set."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import Image
from polykiln.core.terrain import LARGEST_LAYER_SIDE, LARGEST_TILE_SET_SIDE, GroundLayer
from polykiln.formats.images import color_image, decode_image
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.synth.wang.map_files import read_map
from polykiln.pipeline.terrain.stock_layers import stock_layer
from polykiln.pipeline.terrain.tables import LayerTable

_IMAGES = "color", "height", "normal"


def layer_of(table: LayerTable) -> GroundLayer:
    """With no rule of its own. The table's `size` is the source's width, so that tiles are drawn at the same scale."""
    if table.tile_set:
        layer, stretch = _stored_set(table.tile_set)
    else:
        layer, stretch = _plain(table), 1.0
    if table.wang:
        with blaming(table.color_map or table.noise or table.material):
            layer, stretch = _cut(layer)
    own = {name: getattr(table, name) for name in ("name", "roughness", "size", "relief", "softness")}
    layer = replace(layer, **{name: value for name, value in own.items() if value is not None})
    return replace(layer, size=layer.size * stretch)


def _plain(table: LayerTable) -> GroundLayer:
    if table.noise:
        return _noise(table.noise)
    if table.color_map:
        height, normal = (read_map(path) if path else None for path in (table.height_map, table.normal_map))
        return GroundLayer(table.color_map.stem, color_image(read_map(table.color_map)), height, normal)
    return stock_layer(str(table.material))


def _noise(path: Path) -> GroundLayer:
    """Its normals are left to follow from its heights, since the layer may have another size or relief."""
    from polykiln.pipeline.synth.noise.maps import noise_maps
    from polykiln.pipeline.synth.noise.recipe import read_noise

    texture = read_noise(path)
    maps = noise_maps(texture, min(texture.resolution, LARGEST_LAYER_SIDE))
    return GroundLayer(
        texture.name,
        Image(f"{texture.name} color", pixels=maps.color),
        Image(f"{texture.name} height", pixels=maps.height[:, :, None]),
        roughness=float(maps.roughness.mean() / 255),
        size=texture.size,
        relief=texture.relief,
    )


def _cut(layer: GroundLayer) -> tuple[GroundLayer, float]:
    """And how many times as wide as the source its atlas is."""
    from polykiln.pipeline.synth.wang.sources import check_shapes
    from polykiln.synth.wang.cutting import cut_tiles
    from polykiln.synth.wang.plan import plan_for

    images: dict[str, Image] = {role: image for role in _IMAGES if (image := getattr(layer, role))}
    maps = {role: decode_image(image) for role, image in images.items()}
    check_shapes(maps, {role: image.name for role, image in images.items()})
    plan = plan_for(maps, atlas_size=LARGEST_TILE_SET_SIDE)
    cut = cut_tiles(maps, plan)
    atlases = {
        role: Image(f"{layer.name} {role} tiles", pixels=_for_ground(each)) for role, each in cut.atlases.items()
    }
    tiled = replace(layer, color=atlases["color"], height=atlases.get("height"), normal=atlases.get("normal"))
    return replace(tiled, arrangement=cut.arrangement), plan.columns / plan.tiles_across


def _stored_set(path: Path) -> tuple[GroundLayer, float]:
    from polykiln.pipeline.synth.wang.stored import read_tile_set
    from polykiln.synth.wang.lookup import columns_of

    stored = read_tile_set(path)
    material = stored.material
    assert material.base_color_texture

    def fitted(image: Image) -> Image:
        return Image(image.name, pixels=_for_ground(decode_image(image)))

    layer = GroundLayer(
        material.name,
        fitted(material.base_color_texture.image),
        fitted(stored.height) if stored.height else None,
        fitted(material.normal_texture.image) if material.normal_texture else None,
        arrangement=stored.arrangement,
    )
    if material.metallic_roughness_texture:
        pixels = decode_image(material.metallic_roughness_texture.image)
        layer = replace(layer, roughness=float(pixels[:, :, pixels.shape[2] // 2].mean() / np.iinfo(pixels.dtype).max))
    return layer, columns_of(stored.arrangement) / stored.tiles_across


def _for_ground(atlas: Array) -> Array:
    """No larger than it is drawn. Halving keeps every tile's texels its own."""
    while len(atlas) > LARGEST_TILE_SET_SIDE and len(atlas) % 2 == 0 and atlas.shape[1] % 2 == 0:
        sums = atlas[::2, ::2].astype(np.uint32) + atlas[1::2, ::2] + atlas[::2, 1::2] + atlas[1::2, 1::2]
        atlas = ((sums + 2) >> 2).astype(atlas.dtype)
    return atlas
