"""Its keys, in a scene or a recipe."""

from dataclasses import dataclass

from polykiln.pipeline.keys import SEED, key
from polykiln.pipeline.synth.site import Site
from polykiln.synth.smoke.settings import Smoke


@dataclass(frozen=True, kw_only=True)
class SmokeTable:
    seed: int = key(SEED, 0)

    def settings(self, site: Site) -> Smoke:
        return Smoke(self.seed)
