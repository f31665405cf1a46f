"""Pictures to a video that browsers and editors play, and a video to its pictures."""

import importlib.util
import io
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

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
# FFmpeg also reads playlists, which name other files.
_CONTAINERS = "mov,matroska,avi,ogg"


def _need_av() -> None:
    if importlib.util.find_spec("av") is None:
        raise PolykilnError('a video needs PyAV. Install it with: pip install "polykiln[video]"')


def check_video(size: tuple[int, int]) -> None:
    _need_av()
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


def decode_video(path: Path, start: float) -> Iterator[tuple[float, Callable[[], U8_3D]]]:
    """From the key frame before `start` on: each frame's time in seconds, and a call that gives its RGB or RGBA."""
    _need_av()
    import av

    try:
        with path.open("rb") as file, av.open(file, container_options={"format_whitelist": _CONTAINERS}) as container:
            if not container.streams.video:
                raise PolykilnError("it holds no video.")
            stream = container.streams.video[0]
            first = stream.start_time or 0
            if start:
                container.seek(first + int(start / stream.time_base), stream=stream)
            for frame in container.decode(stream):
                if frame.pts is not None:
                    yield float((frame.pts - first) * stream.time_base), partial(_upright, frame)
    except (av.FFmpegError, OSError):
        raise PolykilnError(
            "it is damaged, or not a clip. Export it again as MP4, WebM, MOV, GIF, APNG or WebP."
        ) from None


def _upright(frame: Any) -> U8_3D:
    has_alpha = any(component.is_alpha for component in frame.format.components)
    pixels: U8_3D = frame.to_ndarray(format="rgba" if has_alpha else "rgb24")
    return np.rot90(pixels, round(frame.rotation / 90))
