"""A scene's images at other sizes and in lossy formats."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from polykiln.compiler.texture.resampling import Picture, resampled
from polykiln.core.arrays import U8_3D, Array
from polykiln.core.material import Image, Material, Texture
from polykiln.core.parallel import parallel_map
from polykiln.formats.gltf.write_materials import textures_of
from polykiln.formats.images import decode_image, encode_png, portable_image
from polykiln.formats.lossy_images import WEBP_MAX_SIDE, encode_lossless_webp, encode_lossy
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear

Role = Literal["normal", "color", "emissive", "data"]

# With no budget to meet. A highlight shows a normal map's blocks long before a colour map's can be seen.
_USUAL_QUALITY: dict[Role, int] = {"normal": 97, "color": 92, "emissive": 92, "data": 90}
# Palettes and flat art pack this well with no loss, and are what a lossy format harms most.
_LOSSLESS_PREMIUM = 1.5


class Coding(NamedTuple):
    halvings: int = 0
    quality: int | None = None  # None is lossless


class Recoder:
    """One image of a scene. It keeps what it has made."""

    def __init__(self, image: Image, materials: Sequence[Material], image_format: str) -> None:
        self.image = image
        self.users = [number for number, each in enumerate(materials) if image in _images_of(each)]
        users = [materials[number] for number in self.users]
        self.role = _role_of(image, users)
        self._needs_alpha = any(
            each.extensions or (self.role == "color" and each.alpha_mode != "opaque") for each in users
        )
        self._is_pixel_art = any(each.nearest and each.image is image for user in users for each in textures_of(user))
        self._format = image_format
        self.pixels = functools.cache(self._pixels)
        self.coded = functools.cache(self._coded)

    def _pixels(self, halvings: int) -> U8_3D:
        if halvings == 0:
            pixels = decode_image(self.image)
            colors = 3 if pixels.shape[2] > 2 else 1
            return Picture.of(pixels if self._needs_alpha else pixels[:, :, :colors]).stored(np.uint8)
        finer = Picture.of(self.pixels(halvings - 1))
        height, width = (max(side // 2, 1) for side in finer.shape[:2])
        if self.role in ("color", "emissive"):
            halved = resampled(finer.mapped(_colors_by(srgb_to_linear)), height, width)
            return halved.mapped(_colors_by(linear_to_srgb)).stored(np.uint8)
        halved = resampled(finer, height, width)
        return (halved.mapped(_renormalized) if self.role == "normal" else halved).stored(np.uint8)

    def may_be_lossy(self, halvings: int) -> bool:
        return self._format_at(halvings) != "png" and not self._is_pixel_art

    def _format_at(self, halvings: int) -> str:
        *sides, channels = self.pixels(halvings).shape
        is_beyond = channels % 2 == 0 if self._format == "jpeg" else max(sides) > WEBP_MAX_SIDE
        return "png" if is_beyond else self._format

    def encode(self, pixels: U8_3D, coding: Coding) -> bytes:
        """The image's pixels at that size, or a sample of them."""
        image_format = self._format_at(coding.halvings)
        if coding.quality is not None:
            return encode_lossy(pixels, image_format, coding.quality)
        return encode_lossless_webp(pixels) if image_format == "webp" else encode_png(pixels)

    @functools.cached_property
    def as_it_is(self) -> bytes:
        return portable_image(self.image, webp=self._format == "webp")[0]

    def _coded(self, coding: Coding) -> Image:
        if coding == Coding() and self._format != "webp":
            return self.image
        encoded = self.encode(self.pixels(coding.halvings), coding)
        # An artist's JPEG may well be smaller than anything that is made from it.
        return Image(
            self.image.name, self.as_it_is if len(self.as_it_is) <= len(encoded) and not coding.halvings else encoded
        )

    def resized(self, halvings: int) -> Image:
        return Image(self.image.name, pixels=self.pixels(halvings)) if halvings else self.image

    def usual_coding(self, halvings: int = 0) -> Coding:
        lossy = Coding(halvings, _USUAL_QUALITY[self.role])
        if not self.may_be_lossy(halvings):
            return Coding(halvings)
        lossy_bytes = len(self.coded(lossy).encoded or b"")
        is_flat_art = self.as_it_is.startswith(b"\x89PNG") and len(self.as_it_is) < _LOSSLESS_PREMIUM * lossy_bytes
        return Coding(halvings) if is_flat_art else lossy


def recoders_of(materials: Sequence[Material], image_format: str) -> list[Recoder]:
    images = dict.fromkeys(image for material in materials for image in _images_of(material))
    return [Recoder(image, materials, image_format) for image in images]


def shrunk(materials: Sequence[Material], side: int, *, among: Sequence[Material]) -> list[Material]:
    """With each image that `among` has too halved until it is within `side`."""
    chosen = {image for material in among for image in _images_of(material)}

    def within(recoder: Recoder) -> tuple[Image, Image]:
        longest = max(recoder.pixels(0).shape[:2])
        return recoder.image, recoder.resized((longest // (side + 1)).bit_length())

    recoders = [each for each in recoders_of(materials, "png") if each.image in chosen]
    return list(with_images(materials, dict(parallel_map(within, recoders))))


def with_images(materials: Sequence[Material], images: Mapping[Image, Image]) -> tuple[Material, ...]:
    def swapped(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: swapped(member) for key, member in value.items()}
        return replace(value, image=images.get(value.image, value.image)) if isinstance(value, Texture) else value

    return tuple(replace(each, **{f.name: swapped(getattr(each, f.name)) for f in fields(each)}) for each in materials)


def _images_of(material: Material) -> list[Image]:
    return [texture.image for texture in textures_of(material)]


def _role_of(image: Image, users: Sequence[Material]) -> Role:
    slots: dict[Role, str] = {"color": "base_color_texture", "normal": "normal_texture", "emissive": "emissive_texture"}
    for role, slot in slots.items():
        if any((texture := getattr(user, slot)) and texture.image is image for user in users):
            return role
    return "data"


def _colors_by(transfer: Callable[[Array], Array]) -> Callable[[Array], Array]:
    def apply(values: Array) -> Array:
        colors = 3 if values.shape[2] > 2 else 1
        return np.concatenate([transfer(values[:, :, :colors]), values[:, :, colors:]], axis=2)

    return apply


def _renormalized(values: Array) -> Array:
    vectors = values[:, :, :3] * 2 - 1
    unit = vectors / np.maximum(np.linalg.norm(vectors, axis=2, keepdims=True), 1e-6)
    return np.concatenate([unit / 2 + 0.5, values[:, :, 3:]], axis=2)
