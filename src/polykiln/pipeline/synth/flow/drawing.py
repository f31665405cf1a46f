"""The flow lines that someone drew, in a recipe or an SVG, and the layout that they give."""

import re
from dataclasses import dataclass, field

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.clips import Size
from polykiln.formats.flow_lines import NamedLine, read_lines
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.synth.flow.recipe import FARTHEST, FlowRecipe, Points
from polykiln.pipeline.values import did_you_mean
from polykiln.synth.flow.fields import span_of
from polykiln.synth.flow.footage import Footage
from polykiln.synth.flow.layout import Layout, as_filmed, bent, redirected, routes_of
from polykiln.synth.flow.lines import guided, length_of, resampled, simplified, speed_along, trace_lines

# Each edited line costs a pass over the picture.
MOST_LINES = 256
BEND = "bend"
# Editors add to the name of a copy: bend-7, from-line3_1_, from line3 copy.
_COPY = r"(?:[\W_].*)?"
_OUTPUT = re.compile(r"from[-_ ]+(.+)", re.IGNORECASE)


@dataclass
class Drawing:
    """Points are in the pixels of the clip's file, from its top left corner."""

    sources: dict[str, Array] = field(default_factory=dict)
    outputs: list[NamedLine] = field(default_factory=list)  # each has the name of its source
    bend: Array | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Scale:
    """Between a drawing's points and those of the frames, which may have been reduced."""

    factor: float

    def to_frames(self, points: Array) -> Array:
        return points * self.factor - (0.5 + 0.5j)

    def to_drawing(self, points: Array) -> Array:
        return (points + (0.5 + 0.5j)) / self.factor


def read_drawing(recipe: FlowRecipe, size: Size) -> Drawing:
    drawing = Drawing(bend=_line_of(recipe.bend, BEND) if recipe.bend else None)
    if recipe.lines:
        with blaming(recipe.lines):
            if not (lines := read_lines(recipe.lines, size)):
                raise PolykilnError("it shows no paths. Draw flow lines as paths, on a visible layer.")
            _check_count(len(lines))
            for name, points in lines:
                _add(drawing, name, _checked(points, name))
    _check_count(len(recipe.line))
    for number, line in enumerate(recipe.line, 1):
        points = _line_of(line.points, line.name or f"[[line]] number {number}")
        if line.source:
            drawing.outputs.append(NamedLine(line.source, points))
        elif line.name in drawing.sources:
            raise PolykilnError(f"two lines are named {line.name}. Rename one.")
        else:
            _add(drawing, line.name or "", points)
    return drawing


def lay_out(drawing: Drawing, scale: Scale, footage: Footage, velocity: Array) -> tuple[Array, Layout]:
    """Gives the clip's velocity along the lines, and the layout. The drawing is completed with the lines used."""
    is_drawn = bool(drawing.sources)
    if not is_drawn:
        tolerance = span_of(velocity.shape) / 250
        for number, line in enumerate(trace_lines(velocity, footage.flowing), 1):
            drawing.sources[f"line{number}"] = scale.to_drawing(simplified(line.astype(complex), tolerance)).round(2)
    drawing.outputs = [NamedLine(_source_of(name, drawing.sources), points) for name, points in drawing.outputs]
    if is_drawn:
        _turn_downstream(drawing, scale, velocity)
        velocity = guided(velocity, [scale.to_frames(points) for points in drawing.sources.values()])
    layout = as_filmed(footage, velocity)
    outputs = [[scale.to_frames(points) for name, points in drawing.outputs if name == own] for own in drawing.sources]
    routes = routes_of([scale.to_frames(points) for points in drawing.sources.values()], outputs)
    if any(route.output is not None for route in routes):
        layout = redirected(layout, routes)
    if drawing.bend is not None:
        layout = bent(layout, scale.to_frames(drawing.bend))
    return velocity, layout


def _add(drawing: Drawing, name: str, points: Array) -> None:
    if output := _OUTPUT.fullmatch(name):
        drawing.outputs.append(NamedLine(output[1], points))
    elif re.fullmatch(BEND + _COPY, name, re.IGNORECASE):
        if drawing.bend is not None:
            raise PolykilnError("there are two bends. Keep one, as a single path.")
        drawing.bend = points
    else:
        numbered = (f"{name or 'line'}{number}" for number in range(1 + bool(name), 3 * MOST_LINES))
        drawing.sources[next(each for each in (name, *numbered) if each and each not in drawing.sources)] = points


def _source_of(name: str, sources: dict[str, Array]) -> str:
    named = [each for each in sources if re.fullmatch(re.escape(each) + _COPY, name)]
    if not named:
        hint = did_you_mean(name, sources) or f" The clip's lines are: {', '.join(sources) or 'none'}."
        raise PolykilnError(f"an output line comes from {name}, but no line has that name.{hint}")
    return max(named, key=len)


def _turn_downstream(drawing: Drawing, scale: Scale, velocity: Array) -> None:
    for name, points in drawing.sources.items():
        if speed_along(scale.to_frames(points), velocity) < 0:
            drawing.sources[name] = points[::-1]
            drawing.outputs = [NamedLine(own, line[::-1] if own == name else line) for own, line in drawing.outputs]
            drawing.warnings.append(f"{name} was drawn against the flow, so it was reversed, with any lines from it.")


def _line_of(points: Points, name: str) -> Array:
    return _checked(np.array([complex(*point) for point in points]), name)


def _checked(points: Array, name: str) -> Array:
    if not np.abs(points).max() <= 2 * FARTHEST:
        raise PolykilnError(f"{name or 'a line'} lies far outside the clip. Its points are in the clip's pixels.")
    if length_of(points) < 2 or length_of(resampled(points)) < 2:
        raise PolykilnError(f"{name or 'a line'} is under 2 pixels long. Its points are in the clip's pixels.")
    return points


def _check_count(count: int) -> None:
    if count > MOST_LINES:
        raise PolykilnError(f"it has {count:,} lines, and {MOST_LINES} is the most.")
