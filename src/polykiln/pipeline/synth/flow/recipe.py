"""The keys of a flow's recipe, and the size and length that they give its frames."""

import math
from dataclasses import dataclass
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.formats.clips import LEAST_FRAMES, Size
from polykiln.formats.flipbook import TILINGS, WIDEST_SHEET, sheet_shape
from polykiln.formats.video import check_video
from polykiln.pipeline import values
from polykiln.pipeline.keys import SEED, key, list_of, tables
from polykiln.pipeline.values import Kind, numbers

# Unless `size` asks for more: a video's longer side, and a flipbook's sheet.
_USUAL_SIDE, _USUAL_SHEET = 1920, 4096
# A loop is held whole: this is 1.5 GB, or 8 seconds of 1080p at 30 frames a second.
_MOST_PIXELS = 500_000_000
# Any smaller, and the windows in which motion is measured hold too little.
_LEAST_SIDE = 32
FARTHEST = 1e6

Points = tuple[tuple[float, float], ...]


def _parse_name(value: object) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise values.refuse("a name in quotes", value)
    return value.strip()


_NAME = Kind(_parse_name, {})
_POINT = numbers("two numbers, such as [120, 40]", *[values.number(-FARTHEST, FARTHEST)] * 2)
_POINTS = list_of(_POINT, "points", 2, 10_000)


@dataclass(frozen=True, kw_only=True)
class LineTable:
    points: Points = key(_POINTS)
    name: str | None = key(_NAME, None)
    source: str | None = key(_NAME, None)

    def __post_init__(self) -> None:
        if self.name and self.source:
            raise ValueError("name is for a line of the clip, and source for a line of the output. Drop one.")


@dataclass(frozen=True, kw_only=True)
class FlowRecipe:
    clip: Path | None = key(values.PATH, None)
    start: float = key(values.number(0, 86_400), 0.0)
    fps: float | None = key(values.number(1, 1000), None)
    seconds: float = key(values.number(0.1, 120), 3.0)
    size: int | None = key(values.whole_number(_LEAST_SIDE, 4096), None)
    format: str = key(values.choice("flipbook", "mp4", "webm"), "flipbook")
    tile: str = key(values.choice(*TILINGS), "none")
    seed: int = key(SEED, 0)
    bend: Points | None = key(_POINTS, None)
    lines: Path | None = key(values.PATH, None)
    line: tuple[LineTable, ...] = tables(LineTable)

    def __post_init__(self) -> None:
        if self.start and not self.clip:
            raise ValueError("start needs a clip.")

    @property
    def wraps(self) -> tuple[bool, bool]:
        return TILINGS[self.tile]

    def frame_count(self, fps: float) -> int:
        return max(round(self.seconds * fps), LEAST_FRAMES)

    def fit(self, size: Size, fps: float) -> Size:
        """The size at which a clip is worked on. It is never enlarged."""
        count, is_video = self.frame_count(fps), self.format != "flipbook"
        scale = min((self.size or _USUAL_SIDE) / max(size), 1)
        if not is_video and not self.size:
            fitting = (_USUAL_SHEET / max(n * size[0], math.ceil(count / n) * size[1]) for n in range(1, count + 1))
            scale = min(scale, max(fitting))
        step = 2 if is_video else 1
        width, height = (int(side * scale + 1e-6) // step * step for side in size)
        if min(width, height) < _LEAST_SIDE:
            raise PolykilnError(f"its frames would be {width}x{height}, and each side needs {_LEAST_SIDE} pixels.")
        if count * width * height > (_MOST_PIXELS if is_video else WIDEST_SHEET**2):
            raise PolykilnError(
                f"{count} frames of {width}x{height} are too many for one {self.format}. Lower seconds or size."
            )
        if is_video:
            check_video((width, height))
        else:
            sheet_shape(count, width, height)
        return width, height
