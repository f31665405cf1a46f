"""The keys of `[sky]`, in a scene or a recipe."""

from dataclasses import dataclass, replace
from typing import Any

from polykiln.pipeline import values
from polykiln.pipeline.keys import COLOR, SEED, key
from polykiln.pipeline.viewing.options import Triple
from polykiln.synth.sky.settings import Sky


@dataclass(frozen=True, kw_only=True)
class SkyTable:
    model: Any = key(values.choice("physical", "analytic"), "physical")
    visibility: float | None = key(values.number(1, 1e9), None)
    ground_color: Triple | None = key(COLOR, None)
    adapt: bool = key(values.SWITCH, True)
    seed: int = key(SEED, 0)

    def settings(self, suited: Sky) -> Sky:
        """`suited` is the sky that the rest of the scene suggests."""
        return replace(
            suited,
            model=self.model,
            visibility=self.visibility or suited.visibility,
            ground_color=self.ground_color or suited.ground_color,
            is_plain=suited.is_plain or self.ground_color is not None,
            adapts=self.adapt,
            seed=self.seed,
        )
