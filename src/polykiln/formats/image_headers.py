"""What an image file's kind and size are, and whether it is whole, with no decoding."""

import re
import struct

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.formats.checks import quoted
from polykiln.formats.png import pixels_alone

# 16,384 squared, the most that GPUs sample: 1 GiB as 8-bit RGBA.
MAX_PIXELS = 1 << 28
MAX_DECODED_BYTES = 3 << 29
_PNG_CHANNELS = {0: 1, 2: 3, 4: 2}  # by colour type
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


def image_size(portable: bytes) -> tuple[int, int]:
    """The width and the height of what `portable_image` gave."""
    if (suffix := suffix_of(portable)) == ".webp":
        from polykiln.formats.lossy_images import webp_size

        return webp_size(portable)
    size = _png_size(portable) if suffix == ".png" else _jpeg_size(portable)
    assert size is not None
    return size[:2]


def checked(image: Image) -> tuple[bytes, str]:
    """The bytes and their suffix. Given a cut-off file, libpng prints to stderr and libjpeg pads it with grey."""
    encoded = image.encoded or b""
    suffix = suffix_of(encoded)
    whole = pixels_alone(encoded) if suffix == ".png" else encoded
    if whole is None:
        raise unreadable(image.name)
    # These two may be passed on with no decoding, and must not take an engine's memory either.
    if suffix in (".png", ".jpg"):
        if (size := _png_size(whole) if suffix == ".png" else _jpeg_size(whole)) is None:
            raise unreadable(image.name)
        width, height, pixel_bytes = size
        if width * height > MAX_PIXELS or width * height * pixel_bytes > MAX_DECODED_BYTES:
            raise too_large(image.name, width, height)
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


def too_large(name: str, width: int, height: int) -> PolykilnError:
    return PolykilnError(
        f"the texture {quoted(name)} is {width:,} by {height:,} pixels, past the limit of "
        "16,384 by 16,384 or 1.5 GiB decoded. Scale it down."
    )


def unreadable(name: str) -> PolykilnError:
    return PolykilnError(f"the texture {quoted(name)} is damaged or not an image. Save it again as PNG or JPEG.")
