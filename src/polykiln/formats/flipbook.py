"""A loop of pictures as one sheet, a second of motion vectors, and a manifest: see docs/flipbooks.md."""

import json
import math
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.png import encode_png

FLIPBOOK_SUFFIX, FLIPBOOK_VERSION = ".flipbook.json", 1
# Every engine takes a texture of this side.
WIDEST_SHEET = 8192
# Whether a frame's opposite edges meet: across, and down.
TILINGS = {"none": (False, False), "x": (True, False), "y": (False, True), "both": (True, True)}


@dataclass(frozen=True, eq=False)
class Flipbook:
    frames: Array  # (count, height, width, 3 or 4) of sRGB bytes. Alpha is not premultiplied
    fps: float
    motion: Array | None = None  # (count, height, width, 2): the texels, right and down, that each moves by the next
    tile: str = "none"  # one of `TILINGS`


def sheet_shape(count: int, width: int, height: int) -> tuple[int, int]:
    """The columns and the rows of the squarest sheet."""
    columns = min(range(1, count + 1), key=lambda each: max(each * width, math.ceil(count / each) * height))
    rows = math.ceil(count / columns)
    if max(columns * width, rows * height) > WIDEST_SHEET:
        raise PolykilnError(
            f"{count} frames of {width}x{height} do not fit on a sheet of {WIDEST_SHEET}. Ask for fewer, or smaller."
        )
    return columns, rows


def sheet_of(frames: Array) -> Array:
    """In reading order."""
    count, height, width, channels = frames.shape
    columns, rows = sheet_shape(count, width, height)
    cells = np.concatenate([frames, np.zeros((columns * rows - count, *frames.shape[1:]), frames.dtype)])
    return cells.reshape(rows, columns, height, width, channels).swapaxes(1, 2).reshape(rows * height, -1, channels)


def encode_flipbook(name: str, book: Flipbook) -> dict[str, bytes]:
    count, height, width, _ = book.frames.shape
    columns, rows = sheet_shape(count, width, height)
    manifest = {"version": FLIPBOOK_VERSION, "frames": count, "columns": columns, "rows": rows, "fps": book.fps}
    manifest["tile"] = book.tile
    sheets = {"color": sheet_of(book.frames)}
    if book.motion is not None:
        shares = book.motion / (width, height)
        manifest["motion_scale"] = scale = max(float(np.abs(shares).max()), 1e-6)
        levels = np.rint(128 + 127 * shares / scale).astype(np.uint8)
        sheets["motion"] = sheet_of(np.concatenate([levels, np.zeros_like(levels[..., :1])], axis=-1))
    names = {role: f"{name}_{role}.png" for role in sheets}
    text = json.dumps({**manifest, **names}, indent=2) + "\n"
    return {name + FLIPBOOK_SUFFIX: text.encode()} | {names[role]: encode_png(sheet) for role, sheet in sheets.items()}
