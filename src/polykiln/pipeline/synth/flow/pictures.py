"""The lines that were used: as an SVG to edit, and as a picture to glance at."""

import io
from collections import Counter

import numpy as np
import PIL.Image
import PIL.ImageDraw

from polykiln.core.arrays import Array
from polykiln.formats.clips import Size
from polykiln.formats.flow_lines import Layer, NamedLine, encode_lines
from polykiln.formats.png import encode_png
from polykiln.pipeline.synth.flow.drawing import BEND, Drawing, Scale
from polykiln.synth.flow.layout import Layout
from polykiln.synth.flow.lines import resampled, trace_lines

_SOURCE_COLOR, _OUTPUT_COLOR, _BEND_COLOR = "#ffffff", "#ffc83c", "#ff4fa3"
# The longer side of each half of the picture. Pillow's lines are jagged, so they are drawn at twice that.
_PANEL = 640


def lines_svg(drawing: Drawing, frame: Array, size: Size) -> bytes:
    """Every source line has a line over it to drag."""
    sources = [NamedLine(*each) for each in drawing.sources.items()]
    named = {line.name for line in drawing.outputs}
    outputs, copies = [], Counter[str]()
    for name, points in drawing.outputs + [line for line in sources if line.name not in named]:
        copies[name] += 1
        outputs.append(NamedLine(f"from-{name}" + (f"-copy{copies[name]}" if copies[name] > 1 else ""), points))
    layers = {
        "source lines": Layer(sources, _SOURCE_COLOR, is_locked=True),
        "output lines": Layer(outputs, _OUTPUT_COLOR),
    }
    if drawing.bend is not None:
        layers["whole flow"] = Layer([NamedLine(BEND, drawing.bend)], _BEND_COLOR)
    jpeg = io.BytesIO()
    PIL.Image.fromarray(frame[..., :3]).save(jpeg, "jpeg", quality=85)
    return encode_lines(layers, size, jpeg.getvalue())


def lines_png(drawing: Drawing, scale: Scale, layout: Layout, clip_frame: Array, loop_frame: Array) -> bytes:
    """The clip with its lines, and beside it the loop with the paths that its particles take."""
    zoom = 2 * _PANEL / max(clip_frame.shape[:2])
    before, after = (_dimmed(frame, zoom) for frame in (clip_frame, loop_frame))
    for name, points in drawing.sources.items():
        _arrow(before, points * scale.factor * zoom, _SOURCE_COLOR, name)
    for points in trace_lines(layout.velocity, layout.flowing):
        _arrow(after, (points + 0.5 + 0.5j) * zoom, _OUTPUT_COLOR, "")
    if drawing.bend is not None:
        _arrow(after, drawing.bend * scale.factor * zoom, _BEND_COLOR, BEND)
    both = PIL.Image.new("RGB", (before.width + after.width + 16, before.height))
    both.paste(before)
    both.paste(after, (before.width + 16, 0))
    return encode_png(np.asarray(both.reduce(2)))


def _dimmed(frame: Array, zoom: float) -> PIL.Image.Image:
    size = round(frame.shape[1] * zoom), round(frame.shape[0] * zoom)
    return PIL.Image.fromarray(frame[..., :3] // 3 * 2).resize(size, PIL.Image.Resampling.BICUBIC)


def _arrow(picture: PIL.Image.Image, points: Array, color: str, label: str) -> None:
    pen, even = PIL.ImageDraw.Draw(picture), resampled(points, 200)
    inside = even[(even.real >= 0) & (even.real < picture.width) & (even.imag >= 0) & (even.imag < picture.height)]
    if len(inside) < 4:
        return
    way = np.exp(1j * np.angle(inside[-1] - inside[-4]))
    pen.line([(point.real, point.imag) for point in even], color, 5, "curve")
    pen.polygon([(point.real, point.imag) for point in inside[-1] + way * np.array([4, -26 + 11j, -26 - 11j])], color)
    middle = inside[len(inside) // 2]
    pen.text((middle.real, middle.imag), label, color, anchor="mm", font_size=28, stroke_width=4, stroke_fill="black")
