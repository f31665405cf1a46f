"""Names and contents of the files that are written beside a model."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

import numpy as np

from polykiln.core.material import Image, Material, Texture
from polykiln.formats.images import decode_image, encode_png, portable_image
from polykiln.geometry.color import linear_to_srgb, srgb_to_linear


def one_line(name: str) -> str:
    """A user's name that cannot end or continue a line of a text format."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in name).split()).rstrip("\\ ")


def textures_by_map(material: Material) -> dict[str, Texture]:
    textures = {
        "color": material.base_color_texture,
        "emissive": material.emissive_texture if any(material.emissive) else None,
        "roughness": material.metallic_roughness_texture,
        "metallic": material.metallic_roughness_texture,
        "normal": material.normal_texture,
        "occlusion": material.occlusion_texture,
    }
    return {name: texture for name, texture in textures.items() if texture}


class Names:
    """Hands out names that differ, even to a file system that ignores case."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._counts = {name.casefold(): 1 for name in taken}

    def unique(self, wanted: str) -> str:
        name, key = wanted, wanted.casefold()
        while name.casefold() in self._counts:
            self._counts[key] += 1
            name = f"{wanted}_{self._counts[key]}"
        self._counts[name.casefold()] = 1
        return name


class SideFiles:
    """File names hold no spaces, at which many readers stop."""

    def __init__(self, model_name: str) -> None:
        self.stem = re.sub(r"[^\w.]+", "_", PurePath(model_name).stem)
        self.files: dict[str, bytes] = {}
        self._names = Names()
        self._added: dict[object, str] = {}

    def add_material(self, material: Material) -> dict[str, str]:
        """The file of each map that OBJ and FBX have a place for. Colour, roughness and metallic take their factors."""
        files = {}
        for name, texture in textures_by_map(material).items():
            if name in ("roughness", "metallic"):
                files[name] = self.add_channel(texture.image, name, 1 + (name == "metallic"), getattr(material, name))
            elif name != "occlusion":
                tint = material.base_color[:3] if name == "color" else (1, 1, 1)
                files[name] = self.add_color(texture.image, name, tint)
        return files

    def add_color(self, image: Image, role: str, tint: Sequence[float] = (1, 1, 1)) -> str:
        """The file's name. A linear tint is applied to the pixels, since readers ignore a factor beside a map."""
        key = (image, *tint)
        if key not in self._added:
            if all(factor == 1 for factor in tint):
                self._add(key, role, *portable_image(image))
            else:
                pixels = decode_image(image)
                pixels = pixels[:, :, [0, 0, 0, 1][: pixels.shape[2] + 2]] if pixels.shape[2] < 3 else pixels.copy()
                white = np.iinfo(pixels.dtype).max
                linear = srgb_to_linear(np.arange(white + 1) / white)
                for channel, factor in enumerate(tint):
                    table = (linear_to_srgb((linear * factor).clip(0, 1)) * white).round().astype(pixels.dtype)
                    pixels[:, :, channel] = table[pixels[:, :, channel]]
                self._add(key, role, encode_png(pixels), ".png")
        return self._added[key]

    def add_channel(self, image: Image, role: str, channel: int, factor: float) -> str:
        """The name of a grey file that holds one of red, green and blue, times `factor`."""
        key = (image, channel, factor)
        if key not in self._added:
            pixels = decode_image(image)
            grey = pixels[:, :, channel if pixels.shape[2] > 2 else 0] * np.float32(min(max(factor, 0), 1))
            self._add(key, role, encode_png(grey.round().astype(pixels.dtype)), ".png")
        return self._added[key]

    def _add(self, key: object, role: str, data: bytes, suffix: str) -> None:
        self._added[key] = self._names.unique(f"{self.stem}_{role}") + suffix
        self.files[self._added[key]] = data
