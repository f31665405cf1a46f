"""A map as a GPU holds it: the block format and the kind of mips that suit what it means."""

import itertools
from collections.abc import Iterator

import numpy as np

from polykiln.compiler.texture import mips
from polykiln.compiler.texture.resampling import Picture, resampled
from polykiln.core.arrays import Array
from polykiln.formats.blocks import BLOCK_SIDE, BlockFormat, BlockTexture, compress_blocks
from polykiln.pipeline.loose_maps.composing import SRGB_MAPS, TANGENT_SPACE_MAPS, Decode, compose
from polykiln.pipeline.loose_maps.layers import Alpha, Content

_CHANNELS = {"bc4": 1, "bc5": 2}


def block_texture(content: Content, decode: Decode, *, green: str) -> BlockTexture:
    pixels = compose(content, decode, None, green=green)
    form = _format(content, pixels)
    first = _in_whole_blocks(content.parts[0], pixels)
    levels = [
        compress_blocks(level.stored(np.uint8)[:, :, : _CHANNELS.get(form)], form)
        for level in itertools.chain([first], _mips(content, first, decode))
    ]
    return BlockTexture(form, first.shape[1], first.shape[0], levels)


def _format(content: Content, pixels: Array) -> BlockFormat:
    name = content.parts[0]
    if name in TANGENT_SPACE_MAPS or len(content.parts) == 2:
        return "bc5"
    return "bc4" if pixels.shape[2] == 1 else "bc7-srgb" if name in SRGB_MAPS else "bc7"


def _in_whole_blocks(name: str, pixels: Array) -> Picture:
    """Direct3D and WebGPU refuse a first level that is not. Stretching keeps the UVs true, as padding would not."""
    height, width = (side + -side % BLOCK_SIDE for side in pixels.shape[:2])
    if name == "id":
        return Picture.of(mips.picked(pixels, height, width))
    picture = resampled(Picture.of(pixels), height, width)
    # BC5 drops blue, and what rebuilds it takes the normal to have length 1.
    return picture.mapped(lambda texels: mips.encoded_normals(texels * 2 - 1)) if name.endswith("normal") else picture


def _mips(content: Content, first: Picture, decode: Decode) -> Iterator[Picture]:
    name = content.parts[0]
    if name in SRGB_MAPS:
        return mips.color_mips(first, cutoff=_cutoff(content.alpha))
    if name.endswith("normal"):
        return mips.normal_mips(first)
    if name == "id":
        return mips.picked_mips(first)
    if name == "position":
        return mips.plain_mips(first)
    chains = [_channel_mips(content, index, first, decode) for index in range(len(content.parts))]
    return (mips.joined(list(channels)) for channels in zip(*chains, strict=True))


def _channel_mips(content: Content, index: int, packed: Picture, decode: Decode) -> Iterator[Picture]:
    part, first = content.parts[index], packed.mapped(lambda texels: texels[:, :, index, None], 1)
    if part == "opacity":
        return mips.opacity_mips(first, cutoff=_cutoff(content.alpha))
    if part not in ("roughness", "smoothness") or content.normals is None:
        return mips.plain_mips(first)
    normals = Picture.of(compose(Content(("normal",), (content.normals,), Alpha(), None, ()), decode, None, green="up"))
    if part == "roughness":
        return mips.roughness_mips(first, normals)
    return (level.mapped(_inverted) for level in mips.roughness_mips(first.mapped(_inverted), normals))


def _inverted(values: Array) -> Array:
    return 1 - values


def _cutoff(alpha: Alpha) -> float | None:
    """At either end of the range, there is no room on one side of it."""
    return alpha.cutoff if alpha.mode == "mask" and 0 < alpha.cutoff < 1 else None
