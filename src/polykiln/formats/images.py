"""Image files to pixels, and back."""

import re
import tempfile
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.formats.checks import quoted
from polykiln.formats.png import encode_png, pixels_alone

__all__ = ["decode_image", "encode_png", "portable_image"]

# 16,384 squared, the most that GPUs sample: 1 GiB as 8-bit RGBA.
MAX_PIXELS = 1 << 28
MAX_DECODED_BYTES = 3 << 29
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


def decode_image(image: Image) -> Array:
    """(height, width, 1 to 4 channels) of uint8, or of uint16 from any deeper file. Alpha is not premultiplied."""
    if image.pixels is not None:
        return np.atleast_3d(image.pixels)
    import OpenImageIO as oiio

    encoded, suffix = _checked(image)
    settings = oiio.ImageSpec()
    settings.attribute("oiio:UnassociatedAlpha", 1)
    # OpenImageIO's Python binding reads from files only.
    with tempfile.TemporaryDirectory(prefix="polykiln-") as folder:
        path = Path(folder, "image" + suffix)
        path.write_bytes(encoded)
        oiio.attribute("try_all_readers", 0)
        file = oiio.ImageInput.open(str(path), settings)
        if file is None:
            oiio.geterror()  # an error that nobody fetches is printed at exit
            raise _unreadable(image)
        try:
            spec = file.spec()
            channels, dtype = min(spec.nchannels, 4), np.dtype(np.uint8 if spec.format.size() == 1 else np.uint16)
            count = spec.width * spec.height * max(spec.depth, 1)
            if count > MAX_PIXELS or count * spec.nchannels * dtype.itemsize > MAX_DECODED_BYTES:
                raise PolykilnError(
                    f"the texture {quoted(image.name)} is {spec.width:,} by {spec.height:,} pixels, past the limit of "
                    "16,384 by 16,384 or 1.5 GiB decoded. Scale it down."
                )
            pixels: Array | None = file.read_image(0, 0, 0, channels, dtype.name)
        finally:
            file.geterror()
            file.close()
    if pixels is None or pixels.ndim != 3 or pixels.size == 0:
        raise _unreadable(image)
    return pixels


def portable_image(image: Image) -> tuple[bytes, str]:
    """A PNG or JPEG that any engine reads, and its suffix. One that is so already is not encoded again."""
    encoded, suffix = _checked(image)
    return (encoded, suffix) if suffix in (".png", ".jpg") else (encode_png(decode_image(image)), ".png")


def _checked(image: Image) -> tuple[bytes, str]:
    """The bytes and their suffix. Given a cut-off file, libpng prints to stderr and libjpeg pads it with grey."""
    encoded = image.encoded or b""
    suffix = _suffix_of(encoded)
    whole = pixels_alone(encoded) if suffix == ".png" else encoded
    if whole is None or (suffix == ".jpg" and not _is_whole_jpeg(whole)):
        raise _unreadable(image)
    return whole, suffix


def _is_whole_jpeg(jpeg: bytes) -> bool:
    """Whether the end marker follows the first scan. The segments before it may hold a thumbnail with its own."""
    at = 2
    while jpeg[at : at + 1] == b"\xff" and (marker := jpeg[at + 1 : at + 2]) != b"\xda":
        at += 1 if marker == b"\xff" else 2 + int.from_bytes(jpeg[at + 2 : at + 4])
    return jpeg.find(b"\xff\xd9", at) >= 0


def _suffix_of(encoded: bytes) -> str:
    """Targa is the one common format with no signature."""
    return next((suffix for suffix, start in _SIGNATURES.items() if re.match(start, encoded[:16], re.DOTALL)), ".tga")


def _unreadable(image: Image) -> PolykilnError:
    return PolykilnError(f"the texture {quoted(image.name)} is damaged or not an image. Save it again as PNG or JPEG.")
