"""Every image in one of a few texture arrays, by size, so that one dispatch shades all materials."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import PIL.Image

from polykiln.core.arrays import U8_3D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.parallel import parallel_map
from polykiln.formats.images import decode_image
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.structs import Struct
from polykiln.runtime.layouts import COMMON, SHADERS
from polykiln.runtime.streaming.tiles import TileStore

# As `side_of` in shaders/textures.wgsl counts them.
SIDES = (64, 256, 512, 1024, 2048, 4096, 8192)
# Of the 16 textures that WebGPU promises a shader, the fullest shading leaves so many.
_BINDINGS = 5
# A terrain's shaders look for its layers in these, with no branch.
_FIXED_BINDINGS = {512: 0, 1024: 1, 2048: 2}
_SIDE_SHIFT, _BINDING_SHIFT = 16, 20
_LARGEST_WITH_SPARE = 1024
_HALVING = Struct("Halving", is_color="u32")


class Textures:
    """`images` says of each whether it holds sRGB colour, and whether its texels are meant to show.

    Tiled ones are left for a `Streamer` to load, within `tile_bytes`.
    """

    def __init__(self, gpu: Gpu, images: Mapping[Image, tuple[bool, bool]], tile_bytes: int = 0) -> None:
        self._gpu = gpu
        # With any, lavapipe takes minutes to compile the shading.
        self._anisotropy = 1 if gpu.is_software else 8
        tiled = {image: is_color for image, (is_color, _) in images.items() if image.tiles}
        by_faces = {image: is_color for image, (is_color, _) in images.items() if image.faces}
        images = {image: uses for image, uses in images.items() if not (image.faces or image.tiles)}
        squares = _squares(images)
        # The binding, the side's number and the layer; a Ptex's first word; or as `TileStore` gives it.
        self.numbers: dict[Image, int] = {}
        self._arrays: list[Any] = []
        blank = self._array(1, [], [False])
        self.resources = {f"images_{at}": blank for at in range(_BINDINGS)} | {"texture_sampler": self._sampler()}
        for side, binding in _bindings_of({len(pixels) for pixels in squares.values()}).items():
            members = [image for image, pixels in squares.items() if len(pixels) == side]
            if len(members) > gpu.device.limits["max-texture-array-layers"]:
                raise PolykilnError(
                    f"it has {len(members):,} textures of one size, too many to draw. Build it with --merge."
                )
            first = binding << _BINDING_SHIFT | SIDES.index(side) << _SIDE_SHIFT
            self.numbers |= {image: first | layer for layer, image in enumerate(members)}
            view = self._array(side, [squares[image] for image in members], [images[image][0] for image in members])
            self.resources[f"images_{binding}"] = view
        # A bit for each that shaders may leave out, which halves the time that lavapipe takes to compile them.
        # A GPU keeps them all, so that one program serves every model.
        empty = [at for at in range(_BINDINGS) if gpu.is_software and self.resources[f"images_{at}"] is blank]
        self.resources["empty_bindings"] = sum(1 << at for at in empty)
        if by_faces:
            self._add_ptex(by_faces)
        self.tiles = TileStore(gpu, tiled, tile_bytes, self._anisotropy) if tiled else None
        if self.tiles:
            self.numbers |= self.tiles.numbers
            self.resources |= self.tiles.resources

    def _array(self, side: int, layers: Sequence[U8_3D], are_colors: list[bool]) -> Any:
        # lavapipe would compile every shader again for an array of one layer.
        has_spare = self._gpu.is_software and len(layers) == 1 and side <= _LARGEST_WITH_SPARE
        size = side, side, len(are_colors) + has_spare
        array = self._gpu.texture("textures", size, "rgba8unorm", "COPY_DST|STORAGE_BINDING", mips=True)
        for layer, pixels in enumerate(layers):
            self._gpu.write_layer(array, pixels, layer)
        self._fill_mips(array, are_colors)
        self._arrays.append(array)
        return array.create_view(dimension="2d-array")

    def _add_ptex(self, are_colors: Mapping[Image, bool]) -> None:
        from polykiln.runtime.ptex_words import color_words

        words = [color_words(image.faces, is_color=is_color) for image, is_color in are_colors.items() if image.faces]
        self.numbers |= zip(are_colors, np.cumsum([0, *map(len, words)]).tolist(), strict=False)
        self.resources["ptex_words"] = self._gpu.buffer("textures", np.concatenate(words))

    def _sampler(self) -> Any:
        filters = {"mag_filter": "linear", "min_filter": "linear", "mipmap_filter": "linear"}
        return self._gpu.device.create_sampler(
            address_mode_u="repeat", address_mode_v="repeat", max_anisotropy=self._anisotropy, **filters
        )

    def _fill_mips(self, array: Any, are_colors: list[bool]) -> None:
        halve = program_of(self._gpu, *COMMON, _HALVING, SHADERS / "mips.wgsl")
        layers = self._gpu.buffer("textures", np.array(are_colors, np.uint32))
        views = [
            array.create_view(dimension="2d-array", base_mip_level=mip, mip_level_count=1)
            for mip in range(array.mip_level_count)
        ]
        with self._gpu.computing() as work:
            for mip, (finer, coarser) in enumerate(itertools.pairwise(views), 1):
                bound, across = (
                    halve.bind(finer=finer, coarser=coarser, layers=layers),
                    groups_for(array.width >> mip, 8),
                )
                halve.dispatch(work, "halve", bound, across, across, len(are_colors))


def _bindings_of(sides: set[int]) -> dict[int, int]:
    fixed = {side: binding for side, binding in _FIXED_BINDINGS.items() if side in sides}
    free = (binding for binding in reversed(range(_BINDINGS)) if binding not in fixed.values())
    return fixed | dict(zip(sorted(sides - fixed.keys()), free, strict=False))


def _squares(images: Mapping[Image, tuple[bool, bool]]) -> dict[Image, U8_3D]:
    """Each at the least side that holds it. Where that makes too many sides, the smallest images are enlarged."""
    squares = dict(zip(images, parallel_map(lambda it: _square(decode_image(it), images[it][1]), images), strict=True))
    # This is 512 at most, so a terrain's layers stay at their own sides.
    least = min(sorted({len(pixels) for pixels in squares.values()})[-_BINDINGS:], default=0)
    small = {image: pixels for image, pixels in squares.items() if len(pixels) < least}
    return squares | {image: _square(pixels, images[image][1], least) for image, pixels in small.items()}


def _square(pixels: Array, is_pixel_art: bool, least_side: int = 0) -> U8_3D:
    """RGBA, stretched to the least side that holds it."""
    if pixels.dtype != np.uint8:
        pixels = ((pixels.astype(np.uint32) + 128) // 257).astype(np.uint8)
    side = next((side for side in SIDES if side >= max(*pixels.shape[:2], least_side)), SIDES[-1])
    resampling = PIL.Image.Resampling.NEAREST if is_pixel_art else PIL.Image.Resampling.BILINEAR
    # By planes, or Pillow would premultiply alpha, which need not be coverage.
    planes = [PIL.Image.fromarray(pixels[:, :, at]).resize((side, side), resampling) for at in range(pixels.shape[2])]
    colors = planes[:3] if len(planes) > 2 else planes[:1] * 3
    alpha = planes[-1] if len(planes) % 2 == 0 else PIL.Image.new("L", (side, side), 255)
    return np.asarray(PIL.Image.merge("RGBA", [*colors, alpha]))
