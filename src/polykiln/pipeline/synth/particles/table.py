"""The keys of `[[particles]]`. Each one that is left out takes its preset's value."""

from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

from polykiln.pipeline import values
from polykiln.pipeline.keys import COLOR, ORIGIN, POINT, SEED, SHARE, key, list_of, span, tables
from polykiln.pipeline.synth.site import Site
from polykiln.pipeline.values import Kind, number, numbers
from polykiln.synth.particles.schedule import births_of
from polykiln.synth.particles.settings import (
    MOST_ATTRACTORS,
    MOST_PARTICLES,
    MOST_STOPS,
    PRESETS,
    Attractor,
    Emitter,
    Span,
    Triple,
)

_TIME, _ACCELERATION, _EXTENT = number(-1e6, 1e6), number(-1000, 1000), number(0, 10_000)


def _over_life(least: float, most: float, example: str) -> Kind:
    wanted = f"a number from {least:g} to {most:g}, or up to {MOST_STOPS} of them over its life, such as {example}"
    return numbers(wanted, *[number(least, most)] * MOST_STOPS, least=1)


def _parse_colors(value: object) -> Any:
    is_one = isinstance(value, list) and value and all(isinstance(each, Real) for each in value)
    return list_of(COLOR, "colours", 1, MOST_STOPS).parse([value] if is_one else value)


@dataclass(frozen=True, kw_only=True)
class AttractorTable:
    offset: Triple = key(numbers("three numbers, such as [0, 2, 0]", *[number(-10_000, 10_000)] * 3), ORIGIN)
    radius: float = key(number(0.001, 10_000), 1.0)
    pull: float = key(_ACCELERATION, 0.0)
    swirl: float = key(_ACCELERATION, 0.0)


@dataclass(frozen=True, kw_only=True)
class EmitterTable:
    preset: str = key(values.choice(*PRESETS), "sparks")
    seed: int = key(SEED, 0)
    position: Triple | None = key(POINT, None)
    above_ground: bool = key(values.SWITCH, False)
    radius: float | None = key(_EXTENT, None)
    box: Triple | None = key(numbers("three lengths of up to 10,000, such as [4, 0, 4]", *[_EXTENT] * 3), None)
    rate: float | None = key(number(0.01, 1e8), None)
    burst: int | None = key(values.whole_number(1, MOST_PARTICLES), None)
    interval: float | None = key(number(0.01, 1e6), None)
    start: float | None = key(_TIME, None)
    stop: float | None = key(_TIME, None)
    direction: Triple | None = key(POINT, None)
    cone: float | None = key(number(0, 360), None)
    speed: Span | None = key(span(0, 1000, "[2, 5]"), None)
    life: Span | None = key(span(0.02, 60, "[1, 2]"), None)
    size: Span | None = key(span(0.0001, 100, "[0.01, 0.02]"), None)
    growth: tuple[float, ...] | None = key(_over_life(0, 100, "[1, 3]"), None)
    color: tuple[Triple, ...] | None = key(Kind(_parse_colors, {}), None)
    opacity: tuple[float, ...] | None = key(_over_life(0, 1, "[1, 1, 0]"), None)
    glow: tuple[float, ...] | None = key(_over_life(0, 10_000, "[40, 0]"), None)
    streak: float | None = key(SHARE, None)
    solid: bool | None = key(values.SWITCH, None)
    gravity: float | None = key(_ACCELERATION, None)
    drag: float | None = key(number(0, 1000), None)
    wind: Triple | None = key(numbers("three speeds of up to 1,000, such as [3, 0, 0]", *[_ACCELERATION] * 3), None)
    turbulence: float | None = key(number(0, 100), None)
    eddy_size: float | None = key(number(0.01, 10_000), None)
    bounce: float | None = key(SHARE, None)
    friction: float | None = key(number(0, 10), None)
    collide: bool | None = key(values.SWITCH, None)
    attractors: tuple[AttractorTable, ...] = tables(AttractorTable)

    def __post_init__(self) -> None:
        if self.rate and self.burst:
            raise ValueError("give either a rate or a burst. For both, add a second [[particles]].")
        if self.interval and not self.burst:
            raise ValueError("interval is the time between bursts, and needs a burst.")
        if self.radius is not None and self.box:
            raise ValueError("give either the radius of a disc or the sides of a box.")
        if self.start is not None and self.stop is not None and self.stop <= self.start:
            raise ValueError(f"stop must be later than start, which is {self.start:g}.")
        if self.direction and not any(self.direction):
            raise ValueError("direction cannot be [0, 0, 0]. For every direction, set cone = 360.")
        if self.drag == 0 and (self.turbulence or any(self.wind or ())):
            raise ValueError("wind and turbulence act through drag, which is 0. Give it more, such as 1.")
        if len(self.attractors) > MOST_ATTRACTORS:
            raise ValueError(f"there may be {MOST_ATTRACTORS} attractors, not {len(self.attractors)}.")
        if (count := births_of(self._emitter()).slots) > MOST_PARTICLES:
            raise ValueError(
                f"{count:,} particles might be alive at once, and a scene may have {MOST_PARTICLES:,}. "
                "Emit fewer, or shorten their life."
            )

    def settings(self, site: Site) -> Emitter:
        emitter = self._emitter()
        return replace(emitter, position=site.placed(emitter.position, above_ground=self.above_ground))

    def _emitter(self) -> Emitter:
        given = {each.name: value for each in fields(Emitter) if (value := getattr(self, each.name)) is not None}
        if given.keys() & {"radius", "box"}:
            given = {"radius": 0.0, "box": ORIGIN} | given
        given["attractors"] = tuple(Attractor(**vars(each)) for each in self.attractors)
        return replace(PRESETS[self.preset], **given)
