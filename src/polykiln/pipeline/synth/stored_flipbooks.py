"""Reads what formats/flipbook.py writes."""

from dataclasses import replace
from pathlib import Path

from polykiln.core.coats import Sheets
from polykiln.core.errors import PolykilnError
from polykiln.formats.flipbook import FLIPBOOK_VERSION, TILINGS, WIDEST_SHEET
from polykiln.formats.images import color_image
from polykiln.pipeline import values
from polykiln.pipeline.synth.manifests import Manifest
from polykiln.pipeline.synth.wang.map_files import read_map

_SIDE = values.whole_number(1, WIDEST_SHEET)


def read_flipbook(path: Path) -> tuple[Sheets, list[Path]]:
    """With the files that it names."""
    manifest = Manifest(path, "flipbook", FLIPBOOK_VERSION)
    columns, rows = manifest.value("columns", _SIDE), manifest.value("rows", _SIDE)
    frames = manifest.value("frames", values.whole_number(1, WIDEST_SHEET**2))
    if frames > columns * rows:
        raise PolykilnError(f"its {frames:,} frames do not fit in {columns} columns and {rows} rows.")
    fps = manifest.value("fps", values.number(1e-3, 1e4))
    wraps = TILINGS[manifest.value("tile", values.choice(*TILINGS), "none")]
    color = path.parent / manifest.value("color", values.PATH)
    sheets = Sheets(color_image(read_map(color)), frames, columns, rows, fps, wraps=wraps)
    if not (name := manifest.value("motion", values.PATH, None)):
        return sheets, [color]
    scale, motion = manifest.value("motion_scale", values.number(0, 100)), path.parent / name
    return replace(sheets, motion=read_map(motion), motion_scale=scale), [color, motion]
