"""A tile set's files: an atlas for each map, and `NAME.wang.json`. See docs/wang.md."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Material, Texture
from polykiln.core.parallel import parallel_map
from polykiln.formats.checks import naming
from polykiln.formats.images import color_image, decode_image, encode_png
from polykiln.pipeline import values
from polykiln.pipeline.synth.wang.map_files import ROLES, read_map
from polykiln.pipeline.toml_files import take_version
from polykiln.synth.wang.lookup import columns_of

SUFFIX, VERSION = ".wang.json", 1
_MOST_BYTES = 1 << 16
_ARRANGEMENT = values.whole_number(1, 2**32 - 1)
_SHAPE = values.number(0.1, 10)


class StoredSet(NamedTuple):
    material: Material  # its textures are the atlases. Their scale keeps texels square where u counts tiles
    height: Image | None
    arrangement: int  # for `wang_place`
    files: tuple[Path, ...]
    tiles_across: float  # how many tiles are as wide as the source was


def is_tile_set(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIX)


def encode_tile_set(name: str, atlases: Mapping[str, Array], arrangement: int, **more: float) -> dict[str, bytes]:
    names, columns = {role: f"{name}_{role}.png" for role in atlases}, columns_of(arrangement)
    manifest = {"version": VERSION, "arrangement": arrangement, "columns": columns}
    manifest["tile_size"] = len(atlases["color"]) // columns
    text = json.dumps({**manifest, **more, "maps": names}, indent=2) + "\n"
    return {name + SUFFIX: text.encode()} | {names[role]: encode_png(atlas) for role, atlas in atlases.items()}


def read_tile_set(path: Path) -> StoredSet:
    with naming(path):
        manifest = _manifest(path)
        arrangement = _value(manifest, "arrangement", _ARRANGEMENT)
        if arrangement & 3 == 0:
            raise PolykilnError("its arrangement names no size of atlas. Cut the set again.")
        across, aspect = _value(manifest, "tiles_across", values.number(1e-3, 1e6)), _value(manifest, "aspect", _SHAPE)
        names = manifest.get("maps")
        if not isinstance(names, dict) or "color" not in names:
            raise PolykilnError("its maps name no color. Cut the set again.")
        paths = {role: path.parent / _value(names, role, values.PATH) for role in ROLES if role in names}
        images = dict(zip(paths, parallel_map(read_map, paths.values()), strict=True))

    def texture(image: Image | None) -> Texture | None:
        return Texture(image, scale=(1.0, aspect)) if image else None

    material = Material(
        name=path.name[: -len(SUFFIX)] if is_tile_set(path) else path.stem,
        base_color_texture=texture(color_image(images["color"])),
        metallic=float("metallic" in images),
        roughness=1.0 if "roughness" in images else Material.roughness,
        metallic_roughness_texture=texture(_packed(images.get("roughness"), images.get("metallic"))),
        normal_texture=texture(images.get("normal")),
        occlusion_texture=texture(images.get("occlusion")),
    )
    return StoredSet(material, images.get("height"), arrangement, (path, *paths.values()), across)


def _manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads(path.read_bytes()) if path.is_file() and path.stat().st_size <= _MOST_BYTES else None
    except (ValueError, RecursionError):
        manifest = None
    if not isinstance(manifest, dict):
        raise PolykilnError(f"it is not a tile set. Name the {SUFFIX} that polykiln synth wang wrote.")
    take_version(manifest, "tile set", VERSION)
    return manifest


def _value(table: dict[str, Any], key: str, kind: values.Kind) -> Any:
    if key not in table:
        raise PolykilnError(f"{key} is missing. Cut the set again.")
    try:
        return kind.parse(table[key])
    except ValueError as error:
        raise PolykilnError(f"{key} {error}") from None


def _packed(roughness: Image | None, metallic: Image | None) -> Image | None:
    """In green and blue. A grey image is in both already, which does no harm under a metallic factor of 0."""
    if metallic is None:
        return roughness
    blue = _bytes(metallic)
    green = _bytes(roughness) if roughness else np.full_like(blue, 255)
    if green.shape != blue.shape:
        raise PolykilnError(f"{metallic.name}: it is not the size of the roughness map. Cut the set again.")
    return Image("metallic_roughness", pixels=np.dstack([np.full_like(blue, 255), green, blue]))


def _bytes(image: Image) -> Array:
    plane = decode_image(image)[:, :, 0]
    return (plane >> 8 * (plane.itemsize - 1)).astype(np.uint8)
