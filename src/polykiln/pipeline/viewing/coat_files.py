"""Reads the source of a coat: a noise, a tile set, a flipbook, or plain maps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.coats import LiveNoise, Maps, Sheets
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image, Texture
from polykiln.formats.flipbook import FLIPBOOK_SUFFIX
from polykiln.formats.images import decode_image
from polykiln.geometry.color import srgb_to_linear
from polykiln.pipeline.synth.noise.maps import noise_maps
from polykiln.pipeline.synth.noise.recipe import read_noise
from polykiln.pipeline.synth.stored_flipbooks import read_flipbook
from polykiln.pipeline.synth.wang.sources import read_source
from polykiln.pipeline.synth.wang.stored import is_tile_set, packed_finish, read_tile_set
from polykiln.pipeline.viewing.coat_sheets import with_gutters
from polykiln.synth.texture.lowering import noise_words
from polykiln.synth.wang.lookup import arrangement_of, columns_of

# Enough texels for a mean colour, and for the share of a noise that lies above a height.
_SURVEY_SIDE = 256
_DARKEST_MEAN = 1e-3


@dataclass(frozen=True, eq=False)
class CoatFile:
    source: LiveNoise | Maps | Sheets
    files: Sequence[Path]
    mean_color: tuple[float, float, float]
    size: float = 1.0  # of a repeat, in metres
    aspect: float = 1.0  # its width over its height
    has_alpha: bool = False
    heights: Array | None = None  # some of a live noise's, from 0 to 1


def read_coat_file(path: Path, seed: int | None) -> CoatFile:
    name = path.name.lower()
    if name.endswith(".toml"):
        return _noise(path, seed)
    if is_tile_set(path):
        return _tile_set(path, seed)
    if name.endswith(FLIPBOOK_SUFFIX):
        stored, files = read_flipbook(path)
        height, width, _ = (pixels := decode_image(stored.color)).shape
        sheets = with_gutters(replace(stored, color=Image(stored.color.name, pixels=pixels)))
        return replace(_of_pixels(sheets, files), aspect=width / stored.columns / (height / stored.rows))
    if name.endswith(".json"):
        raise PolykilnError(f"a coat takes a .wang.json or a {FLIPBOOK_SUFFIX}, and no other JSON.")
    if not path.exists():
        raise PolykilnError("there is no such file. Check the path.")
    source = read_source(path, {})
    return _of_pixels(_maps(source.maps), source.files)


def _noise(path: Path, seed: int | None) -> CoatFile:
    texture = read_noise(path, seed=seed)
    maps = noise_maps(texture, texture.resolution if texture.has_images else _SURVEY_SIDE)
    mean = _mean_color(maps.color)
    if texture.has_images:
        return CoatFile(_maps(maps._asdict()), texture.files, mean, texture.size)
    words, height_words = (noise_words(each, wraps=False) for each in (texture, texture.heights_alone()))
    noise = LiveNoise(words, height_words, texture.relief / texture.size)
    return CoatFile(noise, texture.files, mean, texture.size, heights=maps.height.ravel() / 65_535)


def _tile_set(path: Path, seed: int | None) -> CoatFile:
    stored = read_tile_set(path)
    material = stored.material
    assert material.base_color_texture
    maps = Maps(
        material.base_color_texture.image,
        normal=_image_of(material.normal_texture),
        metallic_roughness=_image_of(material.metallic_roughness_texture),
        occlusion=_image_of(material.occlusion_texture),
        has_roughness=stored.has_roughness,
        has_metal=material.metallic > 0,
        arrangement=stored.arrangement if seed is None else arrangement_of(columns_of(stored.arrangement), seed),
        tiles=(stored.tiles_across, stored.tiles_across * material.base_color_texture.scale[1]),
    )
    return _of_pixels(maps, stored.files)


def _image_of(texture: Texture | None) -> Image | None:
    return texture.image if texture else None


def _maps(planes: Mapping[str, Array]) -> Maps:
    images = {role: Image(role, pixels=np.atleast_3d(pixels)) for role, pixels in planes.items()}
    finish = packed_finish(images.get("roughness"), images.get("metallic"))
    has = "roughness" in images, "metallic" in images
    return Maps(images["color"], images.get("normal"), finish, images.get("occlusion"), *has)


def _of_pixels(source: Maps | Sheets, files: Sequence[Path]) -> CoatFile:
    pixels = decode_image(source.color)
    height, width, channels = pixels.shape
    has_alpha = channels % 2 == 0 and bool(pixels[:, :, -1].min() < np.iinfo(pixels.dtype).max)
    return CoatFile(source, files, _mean_color(pixels), aspect=width / height, has_alpha=has_alpha)


def _mean_color(pixels: Array) -> tuple[float, float, float]:
    """Of what shows: the colour under an alpha of 0 may be anything."""
    # An odd step does not fall in with a pattern whose period is a power of two.
    step = max(pixels.shape[:2]) // _SURVEY_SIDE | 1
    some = pixels[::step, ::step].reshape(-1, pixels.shape[2]) / np.iinfo(pixels.dtype).max
    colors = srgb_to_linear(some[:, [0, 1, 2] if some.shape[1] > 2 else [0, 0, 0]])
    weights = some[:, -1] + 1e-9 if some.shape[1] % 2 == 0 else None
    red, green, blue = np.average(colors, axis=0, weights=weights).clip(_DARKEST_MEAN).tolist()
    return red, green, blue
