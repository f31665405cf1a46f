"""The simulations of some smokes, one for all that are alike, and their pictures at a moment."""

from collections.abc import Sequence

from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import Gpu
from polykiln.gpu.timers import Commands
from polykiln.synth.smoke.generations import Generations
from polykiln.synth.smoke.portraits import Portraits
from polykiln.synth.smoke.settings import Smoke

_MOST_SIMULATIONS = 16


class Gallery:
    def __init__(self, gpu: Gpu, smokes: Sequence[Smoke]) -> None:
        keys = [(each.flow, round(each.crossing_seconds, 6)) for each in smokes]
        distinct, apart = list(dict.fromkeys(keys)), Commands(gpu)
        if len(distinct) > _MOST_SIMULATIONS:
            raise PolykilnError(
                f"its smoke needs {len(distinct)} simulations, and may have {_MOST_SIMULATIONS}. Copies share one if "
                "they differ only in position, wind, color and density."
            )
        self.smokes, self.layers = smokes, [distinct.index(key) for key in keys]
        self.simulations = [Generations(gpu, flow, seconds, apart) for flow, seconds in distinct]
        pairs = [each.fluids for each in self.simulations]
        width, height = (max(one.dye_size[axis] for one, _ in pairs) for axis in (0, 1))
        self.portraits = Portraits(gpu, pairs, (width, height), is_water=smokes[0].flow.is_water)
        self._seconds: float | None = None

    def show(self, commands: Commands, seconds: float) -> None:
        if seconds == self._seconds:
            return
        self._seconds = seconds
        with commands.computing("smoke: simulate") as work:
            sittings = [each.reach(work, seconds) for each in self.simulations]
        with commands.computing("smoke: portray") as work:
            for layer, each in enumerate(sittings):
                self.portraits.portray(work, layer, each)
            self.portraits.blur(work)
