"""A flow without end, any moment of which is reached in bounded time.

Each generation starts from rest, gives smoke for a while, and runs on until that smoke has gone. The next takes over
at the source, so no smoke fades into other smoke, and a moment depends on two generations at most.
"""

import math
from typing import NamedTuple

from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import ComputePass
from polykiln.gpu.timers import Commands
from polykiln.synth.smoke.fluid import Fluid, Life, steps_per_crossing
from polykiln.synth.smoke.portraits import Sitting
from polykiln.synth.smoke.settings import Flow

# In crossings. A wake takes longer than a plume to become unsteady.
_REIGN, _SPIN_UP_IN_AIR, _SPIN_UP_IN_WATER, _TAIL = 3.0, 0.25, 1.0, 1.4
# More steps than this are run apart from the frame.
_STEPS_IN_A_FRAME = 4


class Spans(NamedTuple):
    """In steps."""

    spin_up: int
    reign: int
    tail: int

    @staticmethod
    def of(flow: Flow, crossing_steps: float) -> "Spans":
        spin_up = _SPIN_UP_IN_WATER if flow.is_water else _SPIN_UP_IN_AIR
        return Spans(*(round(each * crossing_steps) for each in (spin_up, _REIGN, _TAIL)))

    @property
    def whole(self) -> int:
        return self.spin_up + self.reign + self.tail

    def smoke_share(self, age: float) -> float:
        """What lingers in an eddy fades out before the end."""
        return _eased((self.whole - age) / (0.4 * self.tail))

    def height_share(self, age: float) -> float:
        """Those of two generations add up to one."""
        return _eased((age - self.spin_up) / self.tail) * _eased((self.whole - age) / self.tail)


def _eased(share: float) -> float:
    share = min(max(share, 0.0), 1.0)
    return share * share * (3 - 2 * share)


class Generations:
    def __init__(self, gpu: Gpu, flow: Flow, crossing_seconds: float, apart: Commands) -> None:
        """It catches up in `apart`, which is not the frame's."""
        steps = steps_per_crossing(flow)
        self.fluids = Fluid(gpu, flow, steps), Fluid(gpu, flow, steps)
        self.step_seconds, self.spans, self._apart = crossing_seconds / steps, Spans.of(flow, steps), apart
        self._numbers: list[int | None] = [None, None]

    def reach(self, work: ComputePass, seconds: float) -> list[Sitting]:
        """One for each fluid. Time 0 is when a generation is first alone."""
        spans, now = self.spans, seconds / self.step_seconds
        eldest, sittings = math.floor(now / spans.reign), [Sitting(), Sitting()]
        for number in (eldest, eldest + 1):
            birth = number * spans.reign - spans.tail - spans.spin_up
            if (age := now - birth) > 0:
                fluid = self._aged(work, number, birth, math.floor(age) + 1)
                sittings[number % 2] = Sitting(fluid.age, age % 1, spans.smoke_share(age), spans.height_share(age))
        return sittings

    def _aged(self, work: ComputePass, number: int, birth: int, age: int) -> Fluid:
        fluid, life = self.fluids[number % 2], None
        if self._numbers[number % 2] != number or fluid.age > age:
            life = Life(birth, self.spans.spin_up, self.spans.spin_up + self.spans.reign)
            self._numbers[number % 2] = number
        if age - (0 if life else fluid.age) > _STEPS_IN_A_FRAME:
            fluid.run_until(self._apart, age, life)
        elif life:
            fluid.start(work, life)
        while fluid.age < age:
            fluid.step(work)
        return fluid
