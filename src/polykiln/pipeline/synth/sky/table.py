"""Its keys, in a scene or a recipe."""

from dataclasses import dataclass

from polykiln.pipeline.keys import SEED, key
from polykiln.pipeline.synth.site import Site
from polykiln.synth.sky.settings import Sky


@dataclass(frozen=True, kw_only=True)
class SkyTable:
    seed: int = key(SEED, 0)

    def settings(self, site: Site) -> Sky:
        return Sky(self.seed)
