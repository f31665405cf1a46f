"""WebP and JPEG for the textures that are downloaded."""

import io
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageFile
import PIL.WebPImagePlugin

from polykiln.core.arrays import U8_3D

WEBP_MAX_SIDE = 16_383


def encode_lossy(pixels: U8_3D, image_format: str, quality: int) -> bytes:
    """`quality` runs from 0 to 100. JPEG takes no alpha."""
    settings: dict[str, Any]
    if image_format == "webp":
        # Colour under a cut-out is kept, or the mips would draw it into the leaves.
        settings = {"quality": quality, "exact": True}
    else:
        # A normal's X and Y lie in the chroma, and the usual tables spare what only a photograph's viewer misses.
        step = round(2 ** (1 + (100 - quality) / 14))
        settings = {"qtables": [[step] * 64] * 2, "subsampling": "4:4:4", "optimize": True, "progressive": True}
        # An optimised file is made in one buffer, which by default is too small for noise.
        PIL.ImageFile.MAXBLOCK = max(PIL.ImageFile.MAXBLOCK, 2 * pixels.size)
    return _saved(pixels, image_format, **settings)


def encode_lossless_webp(pixels: U8_3D) -> bytes:
    # Here quality is effort. More takes many times as long, for a few percent.
    return _saved(pixels, "webp", lossless=True, exact=True, quality=20, method=2)


def _saved(pixels: U8_3D, image_format: str, **settings: Any) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels).save(file, image_format, **settings)
    return file.getvalue()


def decode_own(encoded: bytes, channels: int) -> U8_3D:
    """An image of ours, which needs none of the guards of `decode_image`."""
    picture = PIL.Image.open(io.BytesIO(encoded)).convert(("L", "LA", "RGB", "RGBA")[channels - 1])
    return np.atleast_3d(np.asarray(picture))


def webp_size(encoded: bytes) -> tuple[int, int]:
    return PIL.WebPImagePlugin.WebPImageFile(io.BytesIO(encoded)).size


def enlarged(pixels: U8_3D, width: int, height: int) -> U8_3D:
    """Bilinearly, as a GPU would."""
    if pixels.shape[:2] == (height, width):
        return pixels
    planes = (PIL.Image.fromarray(pixels[:, :, channel]) for channel in range(pixels.shape[2]))
    return np.dstack([np.asarray(plane.resize((width, height), PIL.Image.Resampling.BILINEAR)) for plane in planes])
