"""Readies a flipbook's sheets for filtering, which reads a little past the edge of a frame."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.coats import Sheets
from polykiln.core.material import Image
from polykiln.formats.images import decode_image
from polykiln.pipeline.synth.planes import as_bytes, resized

# Of a frame, on each side. It hides the edge until the frame is about 32 pixels across.
_GUTTER, _LEAST_GUTTER_TEXELS = 1 / 32, 2
# Gutters do not push a sheet past this side, since the next would take four times the memory.
_LARGE_SHEET = 4096


def with_gutters(sheets: Sheets) -> Sheets:
    """Along an axis that tiles, each frame is continued by its own opposite edge. Blank cells get frames."""
    color = as_bytes(decode_image(sheets.color))
    frame = max(color.shape[1] // sheets.columns, 1), max(color.shape[0] // sheets.rows, 1)
    across, down = (
        max(round(side * _GUTTER), _LEAST_GUTTER_TEXELS) * wraps
        for side, wraps in zip(frame, sheets.wraps, strict=True)
    )

    def padded(pixels: Array, name: str) -> Image:
        even = resized(pixels, frame[0] * sheets.columns, frame[1] * sheets.rows)
        cells = even.reshape(sheets.rows, frame[1], sheets.columns, frame[0], -1)
        cells = np.pad(cells, ((0, 0), (down, down), (0, 0), (across, across), (0, 0)), "wrap")
        rows, columns = np.divmod(np.arange(sheets.frames, sheets.rows * sheets.columns), sheets.columns)
        cells[rows, :, columns] = cells[0, :, 0]
        sheet = cells.reshape(sheets.rows * cells.shape[1], sheets.columns * cells.shape[3], -1)
        if max(color.shape[:2]) <= _LARGE_SHEET:
            sheet = resized(sheet, min(sheet.shape[1], _LARGE_SHEET), min(sheet.shape[0], _LARGE_SHEET))
        return Image(name, pixels=sheet)

    return replace(
        sheets,
        color=padded(color, sheets.color.name),
        motion=padded(as_bytes(decode_image(sheets.motion)), sheets.motion.name) if sheets.motion else None,
        gutter=(across / (frame[0] + 2 * across), down / (frame[1] + 2 * down)),
    )
