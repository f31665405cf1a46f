"""Its part in a frame."""

from polykiln.gpu.context import Gpu
from polykiln.runtime.effects.effect import Effect
from polykiln.runtime.world import World
from polykiln.synth.ocean.settings import Ocean


class OceanEffect(Effect):
    def __init__(self, gpu: Gpu, world: World, ocean: Ocean) -> None:
        self._gpu = gpu
