"""Its part in a frame."""

from polykiln.gpu.context import Gpu
from polykiln.runtime.effects.effect import Effect
from polykiln.runtime.world import World
from polykiln.synth.sky.settings import Sky


class SkyEffect(Effect):
    def __init__(self, gpu: Gpu, world: World, sky: Sky) -> None:
        self._gpu = gpu
