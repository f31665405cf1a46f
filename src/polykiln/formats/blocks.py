"""Block compression: BC4, BC5 and BC7, which GPUs sample as they are."""

from typing import Literal, NamedTuple

import numpy as np

from polykiln.core.arrays import U8_3D
from polykiln.core.parallel import parallel_map, ranges

BlockFormat = Literal["bc4", "bc5", "bc7", "bc7-srgb"]
BLOCK_SIDE = 4
_BLOCKS_PER_STRIP = 4096


class BlockTexture(NamedTuple):
    format: BlockFormat
    width: int
    height: int
    levels: list[bytes]  # the largest first, each with its top row first


def block_bytes(form: BlockFormat) -> int:
    return 8 if form == "bc4" else 16


def compress_blocks(pixels: U8_3D, form: BlockFormat) -> bytes:
    """BC4 takes one channel, BC5 two, and BC7 three or four. Edge texels repeat to fill their blocks."""
    import ispc_texcomp as ispc

    height, width, channels = pixels.shape
    padding = (0, -height % BLOCK_SIDE), (0, -width % BLOCK_SIDE), (0, 0)
    padded = np.pad(pixels, padding, mode="edge")
    if channels == 3:
        padded = np.dstack([padded, np.full(padded.shape[:2], 255, np.uint8)])
    height, width, step = padded.shape

    def compress(span: tuple[int, int]) -> bytes:
        rows = padded[slice(*span)]
        data = rows.tobytes()  # the surface only points at it
        surface = ispc.RGBASurface(data, width, len(rows), width * step)
        if form == "bc4":
            blocks = ispc.compress_blocks_bc4(surface)
        elif form == "bc5":
            blocks = ispc.compress_blocks_bc5(surface)
        else:
            # On baked maps, the slower profiles gain under 2 dB for up to four times the work.
            settings = ispc.BC7EncSettings.from_profile("alpha_veryfast" if channels == 4 else "veryfast")
            blocks = ispc.compress_blocks_bc7(surface, settings)
        return blocks

    rows_per_strip = BLOCK_SIDE * max(_BLOCKS_PER_STRIP * BLOCK_SIDE // width, 1)
    return b"".join(parallel_map(compress, ranges(height, rows_per_strip)))
