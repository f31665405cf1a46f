"""Its part in a frame."""

from polykiln.gpu.context import Gpu
from polykiln.runtime.effects.effect import Effect
from polykiln.runtime.world import World
from polykiln.synth.clouds.settings import Clouds


class CloudEffect(Effect):
    def __init__(self, gpu: Gpu, world: World, clouds: Clouds) -> None:
        self._gpu = gpu
