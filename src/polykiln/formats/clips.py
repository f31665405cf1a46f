"""A clip's frames, evenly spaced in time: from an animated picture, a video, or a folder of numbered pictures."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, pairwise
from pathlib import Path

import numpy as np
import PIL.Image

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.formats.image_headers import suffix_of
from polykiln.formats.images import color_image, decode_image
from polykiln.formats.video import decode_video

# Fewer frames show no motion to follow. More add little variety, and at 1080p these take 750 MB.
LEAST_FRAMES, MOST_FRAMES, MOST_PIXELS = 4, 120, 250_000_000
# Frames are dropped from a faster clip: every second one at 50 or 60 a second.
_FASTEST_FPS = 36
_FOLDER_FPS = 30.0
# Browsers show a frame of no more than the first of these for the second, in milliseconds. GIFs count on it.
_NO_DELAY, _USUAL_DELAY = 10, 100
_ANIMATIONS = {".gif": "GIF", ".png": "PNG", ".webp": "WEBP"}
_FRAME_NAME = re.compile(r"(.*?)(\d+)(\D*\.(?:png|jpe?g|tiff?|webp|bmp|tga|exr))", re.IGNORECASE)

Size = tuple[int, int]
_Shots = Iterator[tuple[float, Callable[[], Array]]]


@dataclass(frozen=True, eq=False)
class Clip:
    frames: Array  # (count, height, width, 3 or 4) of sRGB bytes. Alpha is premultiplied
    fps: float
    size: Size  # the width and height of the file's own frames
    is_cut: bool = False  # more frames follow


def read_clip(path: Path, fit: Callable[[Size, float], Size], *, start: float = 0, fps: float | None = None) -> Clip:
    """`fit` is given the file's size and rate, and says what size to keep. `fps` replaces the file's own times."""
    try:
        times, size, has_alpha = _first_look(_shots(path, start, fps), start)
        width, height = fit(size, _even_steps(times)[1])
        most = min(MOST_FRAMES, MOST_PIXELS // (width * height))
        frames, times, shots = np.empty((most, height, width, 3 + has_alpha), np.uint8), [], _shots(path, start, fps)
        for frame, (time, picture) in zip(frames, shots, strict=False):
            frame[:] = _fitted(picture(), size, (width, height), has_alpha)
            times.append(time)
        is_cut = next(shots, None) is not None
    except OSError as error:
        raise PolykilnError(f"cannot read the clip: {error.strerror}.") from None
    shown, rate = _even_steps(times)
    is_even = np.array_equal(shown, np.arange(len(times)))
    return Clip(frames[: len(times)] if is_even else frames[shown[:most]], rate, size, is_cut or len(shown) > most)


def frame_files(folder: Path) -> dict[int, Path]:
    """By their numbers, in order."""
    named = [match for path in folder.iterdir() if path.name[0] != "." and (match := _FRAME_NAME.fullmatch(path.name))]
    series = sorted({f"{match[1]}#{match[3].lower()}" for match in named})
    if not series:
        raise PolykilnError("the folder holds no numbered pictures, such as frame_001.png.")
    if len(series) > 1:
        raise PolykilnError(f"the folder holds both {series[0]} and {series[1]}. Keep one series in it.")
    return dict(sorted((int(match[2]), folder / match[0]) for match in named))


def _first_look(shots: _Shots, start: float) -> tuple[list[float], Size, bool]:
    times, size, has_alpha = [], (0, 0), False
    for time, picture in islice(shots, 2 * LEAST_FRAMES):
        pixels = picture()
        has_alpha |= pixels.shape[2] in (2, 4) and bool(pixels[..., -1].min() < 255)
        times.append(time)
        size = size if size[0] else (pixels.shape[1], pixels.shape[0])
    if len(times) < LEAST_FRAMES:
        counted = f"{len(times)} frame{'s' * (len(times) != 1)}{f' after {start:g} s' if start else ''}"
        raise PolykilnError(f"it has {counted}, and a clip needs at least {LEAST_FRAMES}.")
    return times, size, has_alpha


def _shots(path: Path, start: float, fps: float | None) -> _Shots:
    if path.is_dir():
        shots = _numbered(path, fps or _FOLDER_FPS)
    elif path.exists() and not path.is_file():
        raise PolykilnError("it is not a file. Name a clip, or a folder of frames.")
    else:
        with path.open("rb") as file:
            kind = _ANIMATIONS.get(suffix_of(file.read(16)))
        shots = _animated(path, kind) if kind else decode_video(path, 0 if fps else start)
        if fps:
            shots = ((index / fps, picture) for index, (_, picture) in enumerate(shots))
    due = start - 1e-6
    for time, picture in shots:
        if time >= due:
            due = time + 1 / _FASTEST_FPS
            yield time, picture


def _animated(path: Path, kind: str) -> _Shots:
    try:
        with PIL.Image.open(path, formats=[kind]) as animation:
            milliseconds = 0.0
            # An APNG may start with a picture for programs that cannot animate it.
            for index in count(int(bool(animation.info.get("default_image")))):
                animation.seek(index)
                picture = animation.convert("RGBA")
                yield milliseconds / 1000, partial(np.asarray, picture)
                delay = animation.info.get("duration", 0)
                milliseconds += delay if delay > _NO_DELAY else _USUAL_DELAY
    except EOFError:
        return
    except (OSError, SyntaxError, ValueError, IndexError, PIL.Image.DecompressionBombError):
        raise PolykilnError("the clip is damaged, or far too large. Export it again.") from None


def _numbered(folder: Path, fps: float) -> _Shots:
    files = frame_files(folder)
    step = min((after - before for before, after in pairwise(files)), default=1)
    first = next(iter(files))
    for number, path in files.items():
        yield (number - first) / step / fps, partial(_picture, path)


def _picture(path: Path) -> Array:
    pixels = decode_image(color_image(Image(path.name, encoded=path.read_bytes())))
    return pixels if pixels.dtype == np.uint8 else np.rint(pixels / np.float32(257)).astype(np.uint8)


def _fitted(pixels: Array, size: Size, wanted: Size, has_alpha: bool) -> Array:
    if pixels.shape[1::-1] != size:
        raise PolykilnError(
            f"its frames differ in size: {size[0]}x{size[1]}, then {pixels.shape[1]}x{pixels.shape[0]}."
        )
    picture = PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture = picture.convert("RGBA").convert("RGBa") if has_alpha else picture.convert("RGB")
    # Resampling to lose one pixel, as a video's even sides may ask, would blur all the rest.
    is_trim = size[0] - wanted[0] <= 1 and size[1] - wanted[1] <= 1
    return np.asarray(
        picture.crop((0, 0, *wanted)) if is_trim else picture.resize(wanted, PIL.Image.Resampling.LANCZOS)
    )


def _even_steps(times: list[float]) -> tuple[Array, float]:
    """Which frame shows at each step, and the steps in a second. Delays of 30, 30 and 40 ms are steps of 33."""
    delays = np.diff(times)
    steps = np.clip(np.rint(delays / np.quantile(delays, 0.5, method="lower")), 1, MOST_FRAMES).astype(int)
    return np.repeat(np.arange(len(times)), [*steps, 1]), round(float(1 / delays[steps == 1].mean()), 3)
