"""The channels of a recipe's images, each no finer than the maps can show."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import PIL.Image

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.formats.image_headers import suffix_of
from polykiln.formats.images import decode_image
from polykiln.geometry.color import srgb_to_linear
from polykiln.pipeline.inputs import blaming
from polykiln.synth.texture.lowering import Plane
from polykiln.synth.texture.planes import WHITE, Planes, packed_planes

_MOST_BYTES = 1 << 28
_COLORS = ("red", "green", "blue")
_LUMA = (0.2126, 0.7152, 0.0722)  # Rec. 709


def read_planes(planes: Sequence[Plane], size: int) -> Planes:
    """One image is decoded at a time."""
    made: dict[Plane, Array] = {}
    for path in dict.fromkeys(plane.image for plane in planes):
        pixels, is_linear = _read(path)
        for plane in (plane for plane in planes if plane.image == path):
            made[plane] = _shrunk(_channel(pixels, plane.channel, is_linear), plane.cells, size)
    return packed_planes([made[plane] for plane in planes])


def _read(path: Path) -> tuple[Array, bool]:
    with blaming(path):
        try:
            if not path.is_file():
                raise PolykilnError("there is no such image. Its path starts from the recipe's folder.")
            if path.stat().st_size > _MOST_BYTES:
                raise PolykilnError(f"an image may take {_MOST_BYTES >> 20} MiB at most. Scale it down.")
            encoded = path.read_bytes()
        except OSError as error:
            raise PolykilnError(f"cannot read the image: {error.strerror}.") from None
        return decode_image(Image(path.name, encoded)), suffix_of(encoded) in (".exr", ".hdr")


def _channel(pixels: Array, channel: str, is_linear: bool) -> Array:
    """Floats from 0 to 1. Colours are linear, and grey is as the file holds it, since it may be a height or a mask."""
    white, count = np.iinfo(pixels.dtype).max, pixels.shape[2]
    shares = np.arange(white + 1, dtype=np.float32) / white
    if channel == "alpha":
        return shares[pixels[:, :, -1]] if count % 2 == 0 else np.ones((1, 1), np.float32)
    if channel in _COLORS:
        return (shares if is_linear else srgb_to_linear(shares))[pixels[:, :, _COLORS.index(channel) * (count > 2)]]
    grey = np.zeros(pixels.shape[:2], np.float32)
    for place, weight in enumerate(_LUMA if count > 2 else (1.0,)):
        grey += (shares * weight)[pixels[:, :, place]]
    return grey


def _shrunk(shares: Array, repeats: tuple[int, int], size: int) -> Array:
    columns, rows = (min(-(-size // count), side) for count, side in zip(repeats, shares.shape[::-1], strict=True))
    if (rows, columns) != shares.shape:
        shares = np.array(PIL.Image.fromarray(shares).resize((columns, rows), PIL.Image.Resampling.BOX))
    shares *= WHITE
    return np.rint(shares, out=shares).astype(np.uint16)
