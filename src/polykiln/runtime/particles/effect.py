"""Its part in a frame."""

from polykiln.gpu.context import Gpu
from polykiln.runtime.effects.effect import Effect
from polykiln.runtime.world import World
from polykiln.synth.particles.settings import Emitter


class ParticleEffect(Effect):
    def __init__(self, gpu: Gpu, world: World, particles: tuple[Emitter, ...]) -> None:
        self._gpu = gpu
