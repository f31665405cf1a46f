"""Image files to pixels, and back."""

import re
import struct
import tempfile
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.formats.checks import quoted
from polykiln.formats.isolation import allow, isolated
from polykiln.formats.png import encode_png, pixels_alone
from polykiln.geometry.color import linear_to_srgb

__all__ = ["color_image", "decode_image", "encode_image", "encode_png", "image_size", "portable_image"]

# 16,384 squared, the most that GPUs sample: 1 GiB as 8-bit RGBA.
MAX_PIXELS = 1 << 28
MAX_DECODED_BYTES = 3 << 29
# A flat image compresses far better than this, yet takes as long to decode as any other.
_USUAL_BEST_RATIO = 50
_PNG_CHANNELS = {0: 1, 2: 3, 4: 2}  # by colour type
_PNG_DEPTH_AT = 24
_FLOAT_NAMES = {"float16": "half", "float32": "float"}  # OpenImageIO's
_JPEG_FRAME = re.compile(rb"[\xc0-\xc3\xc5-\xc7\xc9-\xcb\xcd-\xcf]")  # the markers that state a size
_SIGNATURES = {
    ".png": rb"\x89PNG",
    ".jpg": rb"\xff\xd8\xff",
    ".tif": rb"II[*+]\0|MM\0[*+]",
    ".bmp": rb"BM",
    ".webp": rb"RIFF....WEBP",
    ".exr": rb"v/1\x01",
    ".gif": rb"GIF8",
    ".psd": rb"8BPS",
    ".dds": rb"DDS ",
    ".hdr": rb"#\?R",
    ".pnm": rb"P[1-6]\s",
}


def decode_image(image: Image, *, keeps_floats: bool = False) -> Array:
    """(height, width, 1 to 4 channels) of uint8, or of uint16 from any deeper file. Alpha is not premultiplied.

    With `keeps_floats`, a file of floats gives float32, which may lie outside 0 to 1.
    """
    if image.pixels is not None:
        return np.atleast_3d(image.pixels)
    encoded, suffix = _checked(image)
    # OpenImageIO's Python binding reads from files only. The folder is ours to remove, in case the decoder crashes.
    with tempfile.TemporaryDirectory(prefix="polykiln-") as folder:
        path = Path(folder, "image" + suffix)
        path.write_bytes(encoded)
        subject = f"the texture {quoted(image.name)}"
        pixels: Array = isolated(
            f"{__name__}:_read_pixels", path, image.name, keeps_floats, subject=subject, size=len(encoded), reuse=True
        )
    return pixels


def color_image(image: Image) -> Image:
    """In sRGB, as a `Material`'s colour maps are. OpenEXR and Radiance files hold linear light."""
    if suffix_of(image.encoded or b"") not in (".exr", ".hdr"):
        return image
    pixels = decode_image(image)
    white = np.iinfo(pixels.dtype).max
    table = (linear_to_srgb(np.arange(white + 1) / white) * white).round().astype(pixels.dtype)
    for channel in range(3 if pixels.shape[2] > 2 else 1):
        pixels[:, :, channel] = table[pixels[:, :, channel]]
    return Image(image.name, pixels=pixels)


def _read_pixels(path: Path, name: str, keeps_floats: bool) -> Array:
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
        raise _unreadable(name)
    try:
        spec = file.spec()
        channels, dtype = min(spec.nchannels, 4), np.dtype(np.uint8 if spec.format.size() == 1 else np.uint16)
        if keeps_floats and spec.format.basetype in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE):
            dtype = np.dtype(np.float32)
        count = spec.width * spec.height * max(spec.depth, 1)
        if count > MAX_PIXELS or (size := count * spec.nchannels * dtype.itemsize) > MAX_DECODED_BYTES:
            raise _too_large(name, spec.width, spec.height)
        allow(max(path.stat().st_size, size // _USUAL_BEST_RATIO))
        pixels: Array | None = file.read_image(0, 0, 0, channels, "float" if dtype.kind == "f" else dtype.name)
    finally:
        file.close()
    if pixels is None or pixels.ndim != 3 or pixels.size == 0:
        raise _unreadable(name)
    return _with_blue(pixels) if spec.get_string_attribute("compression") == "BC5" else pixels


def _with_blue(pixels: Array) -> Array:
    """BC5 holds two of a normal's three channels. OpenImageIO's own switch for this rounds down."""
    across, up = np.meshgrid(*[np.arange(256) / 127.5 - 1] * 2, indexing="ij")
    blue = np.round(127.5 + 127.5 * np.sqrt(np.maximum(1 - across**2 - up**2, 0))).astype(np.uint8)
    return np.dstack([pixels[:, :, :2], blue[pixels[:, :, 0], pixels[:, :, 1]]])


def portable_image(image: Image, *, webp: bool = False, may_be_deep: bool = True) -> tuple[bytes, str]:
    """A PNG or JPEG that any engine reads, and its suffix. One that is so already is not encoded again."""
    encoded, suffix = _checked(image)
    is_portable = suffix in (".png", ".jpg") or (webp and suffix == ".webp")
    if is_portable and (may_be_deep or suffix != ".png" or encoded[_PNG_DEPTH_AT] <= 8):
        return encoded, suffix
    pixels = decode_image(image)
    if pixels.itemsize > 1 and not may_be_deep:
        pixels = np.rint(np.arange(65_536) / 257).astype(np.uint8)[pixels]
    return encode_png(pixels), ".png"


def image_size(portable: bytes) -> tuple[int, int]:
    """The width and the height of what `portable_image` gave."""
    if (suffix := suffix_of(portable)) == ".webp":
        from polykiln.formats.lossy_images import webp_size

        return webp_size(portable)
    size = _png_size(portable) if suffix == ".png" else _jpeg_size(portable)
    assert size is not None
    return size[:2]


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


def _checked(image: Image) -> tuple[bytes, str]:
    """The bytes and their suffix. Given a cut-off file, libpng prints to stderr and libjpeg pads it with grey."""
    encoded = image.encoded or b""
    suffix = suffix_of(encoded)
    whole = pixels_alone(encoded) if suffix == ".png" else encoded
    if whole is None:
        raise _unreadable(image.name)
    # These two may be passed on with no decoding, and must not take an engine's memory either.
    if suffix in (".png", ".jpg"):
        if (size := _png_size(whole) if suffix == ".png" else _jpeg_size(whole)) is None:
            raise _unreadable(image.name)
        width, height, pixel_bytes = size
        if width * height > MAX_PIXELS or width * height * pixel_bytes > MAX_DECODED_BYTES:
            raise _too_large(image.name, width, height)
    return whole, suffix


def _png_size(png: bytes) -> tuple[int, int, int] | None:
    """The width, the height and the bytes of a pixel."""
    if png[12:16] != b"IHDR" or len(png) < 26:
        return None
    width, height, bits, kind = struct.unpack_from(">IIBB", png, 16)
    return width, height, _PNG_CHANNELS.get(kind, 4) * max(bits // 8, 1)


def _jpeg_size(jpeg: bytes) -> tuple[int, int, int] | None:
    """None unless the end marker follows the first scan. The segments before it may hold a thumbnail with its own."""
    at, size = 2, None
    while jpeg[at : at + 1] == b"\xff" and (marker := jpeg[at + 1 : at + 2]) != b"\xda":
        if size is None and _JPEG_FRAME.match(marker) and len(jpeg) >= at + 10:
            height, width, channels = struct.unpack_from(">HHB", jpeg, at + 5)
            size = width, height, channels
        at += 1 if marker == b"\xff" else 2 + int.from_bytes(jpeg[at + 2 : at + 4])
    return (size or (0, 0, 0)) if jpeg.find(b"\xff\xd9", at) >= 0 else None


def suffix_of(encoded: bytes) -> str:
    """Targa is the one common format with no signature."""
    return next((suffix for suffix, start in _SIGNATURES.items() if re.match(start, encoded[:16], re.DOTALL)), ".tga")


def _too_large(name: str, width: int, height: int) -> PolykilnError:
    return PolykilnError(
        f"the texture {quoted(name)} is {width:,} by {height:,} pixels, past the limit of "
        "16,384 by 16,384 or 1.5 GiB decoded. Scale it down."
    )


def _unreadable(name: str) -> PolykilnError:
    return PolykilnError(f"the texture {quoted(name)} is damaged or not an image. Save it again as PNG or JPEG.")
