"""Named paths over a picture, as an SVG that Inkscape and Illustrator edit."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError

LINES_VERSION = 1
_VERSION_KEY = "data-polykiln-lines"
_INKSCAPE = "http://www.inkscape.org/namespaces/inkscape"
_NAMESPACES = {
    "xmlns": "http://www.w3.org/2000/svg",
    "xmlns:xlink": "http://www.w3.org/1999/xlink",
    "xmlns:inkscape": _INKSCAPE,
    "xmlns:sodipodi": "http://sodipodi.sourceforge.net/DTD/sodipodi-0.dtd",
}
# Room for an embedded 4K picture.
_MOST_MIB = 64
_POINTS_PER_CURVE = 16


class NamedLine(NamedTuple):
    name: str
    points: Array  # x + iy, in pixels from the picture's top left corner


class Layer(NamedTuple):
    lines: Sequence[NamedLine]
    color: str
    is_locked: bool = False


def encode_lines(layers: Mapping[str, Layer], size: tuple[int, int], jpeg: bytes) -> bytes:
    box = {"width": str(size[0]), "height": str(size[1])}
    root = ElementTree.Element("svg", _NAMESPACES | box, viewBox=f"0 0 {size[0]} {size[1]}")
    root.set(_VERSION_KEY, str(LINES_VERSION))
    definitions = ElementTree.SubElement(root, "defs")

    def group(name: str, is_locked: bool) -> ElementTree.Element:
        locked = {"sodipodi:insensitive": "true"} if is_locked else {}
        return ElementTree.SubElement(root, "g", {"inkscape:groupmode": "layer", "inkscape:label": name} | locked)

    link = {"xlink:href": "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()}
    ElementTree.SubElement(group("clip", True), "image", box | link, preserveAspectRatio="none")
    for index, (name, layer) in enumerate(layers.items()):
        arrow = {"id": f"arrow{index}", "orient": "auto", "overflow": "visible", "fill": layer.color}
        ElementTree.SubElement(ElementTree.SubElement(definitions, "marker", arrow), "path", d="M -3,-2 L 2,0 L -3,2 Z")
        style = f"fill:none;stroke:{layer.color};stroke-width:{max(size) / 250:.3g};marker-end:url(#arrow{index})"
        parent = group(name, layer.is_locked)
        for line in layer.lines:
            data = "M " + " L ".join(f"{point.real:.2f},{point.imag:.2f}" for point in line.points)
            names = {"id": re.sub(r"[^\w.-]", "_", line.name), "inkscape:label": line.name}
            ElementTree.SubElement(parent, "path", names, d=data, style=style)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def read_lines(path: Path, size: tuple[int, int]) -> list[NamedLine]:
    """The visible paths, lines and polylines. A clip of this size fills the drawing's picture, or else its page."""
    import svgelements

    try:
        if path.stat().st_size > _MOST_MIB << 20 or not path.is_file():
            raise PolykilnError(f"flow lines must be an SVG file of {_MOST_MIB} MiB at most.")
        drawing = svgelements.SVG.parse(str(path), reify=False, on_error="raise")
        if not isinstance(drawing, svgelements.SVG):
            raise ValueError("it has no svg element")
        if (version := drawing.values.get(_VERSION_KEY, str(LINES_VERSION))) != str(LINES_VERSION):
            raise PolykilnError(f"this polykiln reads flow lines of version {LINES_VERSION}, not {version!r}.")
        elements = list(_drawn(drawing))
        pictures = [each for each in elements if isinstance(each, svgelements.Image) and each.width and each.height]
        frame = pictures[0] if pictures else svgelements.Rect(0, 0, drawing.width, drawing.height)
        clip_from_page = ~svgelements.Matrix(frame.transform)
        clip_from_page.post_translate(-frame.x, -frame.y)
        clip_from_page.post_scale(size[0] / frame.width, size[1] / frame.height)
        return [
            NamedLine(_name_of(each), points)
            for each in elements
            if isinstance(each, svgelements.Path | svgelements.SimpleLine | svgelements.Polyline)
            for part in abs(svgelements.Path(each) * clip_from_page).as_subpaths()
            if len(points := _points_of(part)) > 1
        ]
    except OSError as error:
        raise PolykilnError(f"cannot read the flow lines: {error.strerror}.") from None
    except (SyntaxError, ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise PolykilnError(f"this is not a valid SVG: {str(error) or 'a path is damaged'}. Save it again.") from None


def _drawn(element: Any) -> Iterator[Any]:
    if element.values.get("visibility") != "hidden":
        yield element
        for child in element if isinstance(element, list) else ():
            yield from _drawn(child)


def _name_of(element: Any) -> str:
    own = element.values["attributes"]
    name = own.get(f"{{{_INKSCAPE}}}label") or own.get("data-name") or own.get("id") or ""
    # Illustrator writes what an id may not hold as _x5F_.
    return re.sub(r"_x([0-9A-F]{2,4})_", lambda match: chr(int(match[1], 16)), name).strip()


def _points_of(subpath: Any) -> Array:
    points = []
    for segment in subpath:
        is_curved = type(segment).__name__ not in ("Move", "Line", "Close")
        shares = np.linspace(0, 1, _POINTS_PER_CURVE + 1 if is_curved else 2)[1:-1]
        points += [complex(point.x, point.y) for point in (*map(segment.point, shares), segment.end)]
    return np.array(points)
