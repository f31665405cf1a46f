"""Pictures to a video that browsers and editors play."""

import importlib.util
import io
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from polykiln.core.arrays import U8_3D
from polykiln.core.errors import PolykilnError

_CODECS = {
    ".mp4": ("libx264", {"crf": "17"}),
    ".webm": ("libvpx-vp9", {"crf": "24", "b": "0", "cpu-used": "4", "row-mt": "1"}),
}
VIDEO_SUFFIXES = tuple(_CODECS)
# Left untagged, players guess the colours from the picture's size.
_COLORS = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "iec61966-2-1", "color_range": "tv"}


def check_video(size: tuple[int, int]) -> None:
    if importlib.util.find_spec("av") is None:
        raise PolykilnError('a video needs PyAV. Install it with: pip install "polykiln[video]"')
    if size[0] % 2 or size[1] % 2:
        raise PolykilnError(f"a video's width and height must be even, not {size[0]}x{size[1]}.")


def encode_video(pictures: Iterable[U8_3D], size: tuple[int, int], rate: float, suffix: str) -> bytes:
    import av

    encoded, (codec, settings) = io.BytesIO(), _CODECS[suffix]
    with av.open(encoded, "w", format=suffix[1:]) as container:
        stream = container.add_stream(codec, Fraction(rate).limit_denominator(1001), options=settings | _COLORS)
        (stream.width, stream.height), stream.pix_fmt = size, "yuv420p"
        for picture in pictures:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            container.mux(stream.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))
        container.mux(stream.encode())
    return encoded.getvalue()
