"""Image files to pixels, and back."""

import tempfile
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.formats.checks import quoted
from polykiln.formats.image_headers import MAX_DECODED_BYTES, MAX_PIXELS, checked, suffix_of, too_large, unreadable
from polykiln.formats.isolation import allow, isolated
from polykiln.formats.png import encode_png
from polykiln.geometry.color import linear_to_srgb

__all__ = ["color_image", "decode_image", "encode_image", "encode_png", "holds_light", "portable_image"]

# A flat image compresses far better than this, yet takes as long to decode as any other.
_USUAL_BEST_RATIO = 50
_PNG_DEPTH_AT = 24
_FLOAT_NAMES = {"float16": "half", "float32": "float"}  # OpenImageIO's


def decode_image(image: Image, *, keeps_floats: bool = False, most_channels: int | None = None) -> Array:
    """(height, width, 1 to 4 channels) of uint8, or of uint16 from any deeper file. Alpha is not premultiplied.

    With `keeps_floats`, a file of floats gives float32, which may lie outside 0 to 1. Channels past `most_channels` are
    neither read nor counted against the limit.
    """
    if image.pixels is not None:
        return np.atleast_3d(image.pixels)
    encoded, suffix = checked(image)
    # OpenImageIO's Python binding reads from files only. The folder is ours to remove, in case the decoder crashes.
    with tempfile.TemporaryDirectory(prefix="polykiln-") as folder:
        path = Path(folder, "image" + suffix)
        path.write_bytes(encoded)
        subject = f"the texture {quoted(image.name)}"
        request = path, image.name, keeps_floats, most_channels
        pixels: Array = isolated(f"{__name__}:_read_pixels", *request, subject=subject, size=len(encoded), reuse=True)
    return pixels


def holds_light(image: Image) -> bool:
    """OpenEXR and Radiance files hold linear light, and all others sRGB."""
    return suffix_of(image.encoded or b"") in (".exr", ".hdr")


def color_image(image: Image) -> Image:
    """In sRGB, as a `Material`'s colour maps are."""
    if not holds_light(image):
        return image
    pixels = decode_image(image)
    white = np.iinfo(pixels.dtype).max
    table = (linear_to_srgb(np.arange(white + 1) / white) * white).round().astype(pixels.dtype)
    for channel in range(3 if pixels.shape[2] > 2 else 1):
        pixels[:, :, channel] = table[pixels[:, :, channel]]
    return Image(image.name, pixels=pixels)


def _read_pixels(path: Path, name: str, keeps_floats: bool, most_channels: int | None) -> Array:
    """Only for a child process, whose time and memory it limits."""
    import OpenImageIO as oiio

    settings = oiio.ImageSpec()
    settings.attribute("oiio:UnassociatedAlpha", 1)
    oiio.attribute("try_all_readers", 0)
    # Each thread's stack would count against the memory that is allowed. Callers decode several images at once.
    oiio.attribute("threads", 1)
    oiio.attribute("exr_threads", -1)
    file = oiio.ImageInput.open(str(path), settings)
    if file is None:
        raise unreadable(name)
    try:
        spec = file.spec()
        counted = min(spec.nchannels, most_channels or spec.nchannels)
        channels, dtype = min(counted, 4), np.dtype(np.uint8 if spec.format.size() == 1 else np.uint16)
        if keeps_floats and spec.format.basetype in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE):
            dtype = np.dtype(np.float32)
        count = spec.width * spec.height * max(spec.depth, 1)
        if count > MAX_PIXELS or (size := count * counted * dtype.itemsize) > MAX_DECODED_BYTES:
            raise too_large(name, spec.width, spec.height)
        allow(max(path.stat().st_size, size // _USUAL_BEST_RATIO))
        pixels: Array | None = file.read_image(0, 0, 0, channels, "float" if dtype.kind == "f" else dtype.name)
    finally:
        file.close()
    if pixels is None or pixels.ndim != 3 or pixels.size == 0:
        raise unreadable(name)
    return _with_blue(pixels) if spec.get_string_attribute("compression") == "BC5" else pixels


def _with_blue(pixels: Array) -> Array:
    """BC5 holds two of a normal's three channels. OpenImageIO's own switch for this rounds down."""
    across, up = np.meshgrid(*[np.arange(256) / 127.5 - 1] * 2, indexing="ij")
    blue = np.round(127.5 + 127.5 * np.sqrt(np.maximum(1 - across**2 - up**2, 0))).astype(np.uint8)
    return np.dstack([pixels[:, :, :2], blue[pixels[:, :, 0], pixels[:, :, 1]]])


def portable_image(image: Image, *, webp: bool = False, may_be_deep: bool = True) -> tuple[bytes, str]:
    """A PNG or JPEG that any engine reads, and its suffix. One that is so already is not encoded again."""
    encoded, suffix = checked(image)
    is_portable = suffix in (".png", ".jpg") or (webp and suffix == ".webp")
    if is_portable and (may_be_deep or suffix != ".png" or encoded[_PNG_DEPTH_AT] <= 8):
        return encoded, suffix
    pixels = decode_image(image)
    if pixels.itemsize > 1 and not may_be_deep:
        pixels = np.rint(np.arange(65_536) / 257).astype(np.uint8)[pixels]
    return encode_png(pixels), ".png"


def encode_image(pixels: Array, suffix: str) -> bytes:
    """A lossless `.png` or `.tif` of uint8 or uint16 pixels, or an `.exr` of floats. Alpha is not premultiplied."""
    if suffix == ".png":
        return encode_png(pixels)
    import OpenImageIO as oiio

    height, width, channels = pixels.shape
    spec = oiio.ImageSpec(width, height, channels, _FLOAT_NAMES.get(pixels.dtype.name, pixels.dtype.name))
    spec.attribute("compression", "zip:1")
    spec.attribute("oiio:UnassociatedAlpha", 1)
    # Otherwise it stamps the time, and equal maps would make unequal files.
    spec.attribute("DateTime", "1970:01:01 00:00:00")
    with tempfile.TemporaryDirectory(prefix="polykiln-") as folder:
        path = Path(folder, "image" + suffix)
        file = oiio.ImageOutput.create(str(path))
        assert file is not None
        is_written = file.open(str(path), spec) and file.write_image(pixels)
        if not (file.close() and is_written):
            raise PolykilnError(f"cannot write a temporary image in {path.parent.parent}. Is that disk full?")
        return path.read_bytes()
