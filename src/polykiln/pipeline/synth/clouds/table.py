"""Its keys, in a scene or a recipe."""

from dataclasses import dataclass

from polykiln.pipeline.keys import SEED, key
from polykiln.pipeline.synth.site import Site
from polykiln.synth.clouds.settings import Clouds


@dataclass(frozen=True, kw_only=True)
class CloudsTable:
    seed: int = key(SEED, 0)

    def settings(self, site: Site) -> Clouds:
        return Clouds(self.seed)
