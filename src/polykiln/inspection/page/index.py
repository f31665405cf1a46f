"""The page that lists a batch."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from polykiln.inspection.page.document import fill

# An asset's page states its thumbnails, as its icons, within this many bytes of its start.
ICONS_WITHIN_BYTES = 32_768
_ICON = re.compile(rb'<link rel="icon" sizes="(\d{1,4})x\1" href="data:image/webp;base64,((?:[A-Za-z\d+/=]{4})+)">')
_MOST_THUMBNAIL_BYTES = 3_000_000
_MOST_WARNINGS_SHOWN = 3


@dataclass(frozen=True)
class Entry:
    name: str
    report: Mapping[str, Any]
    link: str  # to its page, or else to its model
    icons: Mapping[int, bytes] = field(default_factory=dict)  # by their side in pixels


def icons_in(page_start: bytes) -> dict[int, bytes]:
    return {int(side): base64.b64decode(text) for side, text in _ICON.findall(page_start)}


def index_page(title: str, entries: Sequence[Entry], failures: Sequence[Mapping[str, Any]]) -> bytes:
    entries = sorted(entries, key=lambda entry: entry.name.casefold())
    reports = [entry.report for entry in entries]
    fresh = [report for report in reports if not report.get("up_to_date")]
    return fill(
        "index.html",
        title=title,
        rows=list(zip(entries, _thumbnails(entries), strict=True)),
        failures=failures,
        built=len(fresh),
        warned=sum(bool(report["warnings"]) for report in reports),
        source_triangles=sum(report["source_triangles"] for report in reports),
        triangles=sum(report["levels"][0]["triangles"] for report in reports),
        bytes=sum(sum(report["files"].values()) for report in reports),
        seconds=sum(report["seconds"]["total"] for report in fresh),
        most_warnings=_MOST_WARNINGS_SHOWN,
    )


def _thumbnails(entries: Sequence[Entry]) -> list[bytes | None]:
    """The large ones if all fit. Otherwise the small ones, for as long as they do."""
    large = [entry.icons[max(entry.icons)] if entry.icons else None for entry in entries]
    if sum(map(len, filter(None, large))) <= _MOST_THUMBNAIL_BYTES:
        return large
    chosen, spent = list[bytes | None](), 0
    for entry in entries:
        small = entry.icons[min(entry.icons)] if entry.icons else b""
        spent += len(small)
        chosen.append(small if small and spent <= _MOST_THUMBNAIL_BYTES else None)
    return chosen
