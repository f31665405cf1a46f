"""When particles are born, and how far back a simulation must start to know a moment."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from polykiln.synth.particles.settings import Emitter

STEPS_PER_SECOND = 60
# Steps are counted in 32 bits, so the clock starts again after 103 days.
ALL_STEPS = 1 << 29
# Particles that collide would depend on all that ever came before them. So they are born in generations, which do
# not touch each other, and the first of which is still being born this long after time 0.
_GENERATION_STEPS = 60 * STEPS_PER_SECOND
# Of a burst with no start: the share of its shortest life that has passed at time 0.
_BURST_LEAD = 0.25


class Births(NamedTuple):
    """Slot `s` is filled `s // batch * spacing` steps after `first_step`, and again every `period`."""

    slots: int
    batch: int
    spacing: float
    period: int
    first_step: int
    start_step: int  # no particle is born before it
    stop_step: int  # nor in it or later


def step_at(seconds: float) -> int:
    """The one in which that moment lies. Step `n` ends at `n / STEPS_PER_SECOND`."""
    return math.ceil(seconds * STEPS_PER_SECOND - 1e-6)


def life_steps(emitter: Emitter) -> int:
    """A particle is in the step of its birth and that of its death too."""
    return step_at(emitter.life[1]) + 2


def births_of(emitter: Emitter) -> Births:
    life = life_steps(emitter)
    start = -ALL_STEPS if emitter.start is None else step_at(emitter.start) + 1
    stop = ALL_STEPS if emitter.stop is None else step_at(emitter.stop) + 1
    first = 1 if emitter.start is None else start
    if emitter.burst is None:
        slots = math.ceil(emitter.rate * life / STEPS_PER_SECOND)
        period = max(round(slots / emitter.rate * STEPS_PER_SECOND), life)
        return Births(slots, 1, period / slots, period, first, start, stop)
    if emitter.start is None:
        first -= step_at(_BURST_LEAD * emitter.life[0])
    elif emitter.interval is None:
        stop = min(stop, start + 1)
    interval = max(step_at(emitter.interval), 1) if emitter.interval else life
    at_once = -(-life // interval)
    return Births(at_once * emitter.burst, emitter.burst, interval, at_once * interval, first, start, stop)


class Memory:
    """How long emitters that are simulated together remember."""

    def __init__(self, emitters: Sequence[Emitter]) -> None:
        births = [births_of(each) for each in emitters]
        self.life = max(map(life_steps, emitters))
        self.generation = _GENERATION_STEPS + self.life if emitters[0].collide else 1
        self._start = min(each.start_step for each in births)
        self._end = max(each.stop_step for each in births) + self.life

    def first_needed(self, step: int) -> int:
        """From nothing before this step, the state after `step` is the same, to the bit."""
        if not self._start <= step < self._end:
            return step
        # Generations count from one life before time 0, so this is the start of the oldest that may be alive.
        return max(step // self.generation * self.generation - self.life, self._start)
