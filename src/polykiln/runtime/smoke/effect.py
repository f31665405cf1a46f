"""Its part in a frame."""

from polykiln.gpu.context import Gpu
from polykiln.runtime.effects.effect import Effect
from polykiln.runtime.world import World
from polykiln.synth.smoke.settings import Smoke


class SmokeEffect(Effect):
    def __init__(self, gpu: Gpu, world: World, smoke: tuple[Smoke, ...]) -> None:
        self._gpu = gpu
