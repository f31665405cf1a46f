"""A tile set's files: an atlas for each map, and `NAME.wang.json`. See docs/wang.md."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.core.parallel import parallel_map
from polykiln.formats.checks import naming
from polykiln.formats.images import color_image, decode_image, encode_png
from polykiln.pipeline import values
from polykiln.pipeline.synth.manifests import Manifest, encode_manifest
from polykiln.pipeline.synth.planes import as_bytes, resized
from polykiln.pipeline.synth.wang.map_files import ROLES, read_map
from polykiln.synth.wang.lookup import columns_of

SUFFIX, VERSION = ".wang.json", 1
_ARRANGEMENT = values.whole_number(1, 2**32 - 1)
_SHAPE = values.number(0.1, 10)


def _parse_maps(names: object) -> dict[str, Path]:
    if not isinstance(names, dict) or "color" not in names:
        raise ValueError("name no color. Cut the set again.")
    return {role: values.PATH.parse(names[role]) for role in ROLES if role in names}


_MAPS = values.Kind(_parse_maps, {})


class StoredSet(NamedTuple):
    material: Material  # its textures are the atlases. Their scale keeps texels square where u counts tiles
    height: Image | None
    arrangement: int  # for `wang_place`
    files: tuple[Path, ...]
    tiles_across: float  # how many tiles are as wide as the source was
    has_roughness: bool


def is_tile_set(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIX)


def encode_tile_set(name: str, atlases: Mapping[str, Array], arrangement: int, **more: float) -> dict[str, bytes]:
    names, columns = {role: f"{name}_{role}.png" for role in atlases}, columns_of(arrangement)
    manifest = {"version": VERSION, "arrangement": arrangement, "columns": columns}
    manifest["tile_size"] = len(atlases["color"]) // columns
    files = {name + SUFFIX: encode_manifest({**manifest, **more, "maps": names})}
    return files | {names[role]: encode_png(atlas) for role, atlas in atlases.items()}


def read_tile_set(path: Path) -> StoredSet:
    with naming(path):
        manifest = Manifest(path, "tile set", VERSION)
        arrangement = manifest.value("arrangement", _ARRANGEMENT)
        if arrangement & 3 == 0:
            raise PolykilnError("its arrangement names no size of atlas. Cut the set again.")
        across, aspect = manifest.value("tiles_across", values.number(1e-3, 1e6)), manifest.value("aspect", _SHAPE)
        paths = {role: path.parent / name for role, name in manifest.value("maps", _MAPS).items()}
        images = dict(zip(paths, parallel_map(read_map, paths.values()), strict=True))

    def texture(image: Image | None) -> Texture | None:
        return Texture(image, scale=(1.0, aspect)) if image else None

    material = Material(
        name=path.name[: -len(SUFFIX)] if is_tile_set(path) else path.stem,
        base_color_texture=texture(color_image(images["color"])),
        metallic=float("metallic" in images),
        roughness=1.0 if "roughness" in images else Material.roughness,
        metallic_roughness_texture=texture(packed_finish(images.get("roughness"), images.get("metallic"))),
        normal_texture=texture(images.get("normal")),
        occlusion_texture=texture(images.get("occlusion")),
    )
    return StoredSet(
        material, images.get("height"), arrangement, (path, *paths.values()), across, "roughness" in images
    )


def packed_finish(roughness: Image | None, metallic: Image | None) -> Image | None:
    """In green and blue. A grey image is in both already, which does no harm under a metallic factor of 0."""
    if metallic is None:
        return roughness
    blue = _bytes(metallic)
    green = _bytes(roughness) if roughness else np.full_like(blue, 255)
    height, width, _ = np.maximum(green.shape, blue.shape).tolist()
    green, blue = resized(green, width, height), resized(blue, width, height)
    return Image("metallic_roughness", pixels=np.dstack([np.full_like(blue, 255), green, blue]))


def _bytes(image: Image) -> Array:
    return as_bytes(decode_image(image)[:, :, :1])
