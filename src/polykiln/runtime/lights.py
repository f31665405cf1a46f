"""The shaders that say what light reaches a point: one set for surfaces and for every effect."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from polykiln.gpu.programs import Part
from polykiln.runtime.cascades import SHADOW_SIDE
from polykiln.runtime.environment import ENVIRONMENT_SHADERS
from polykiln.runtime.layouts import COMMON, SHADERS

if TYPE_CHECKING:
    from polykiln.runtime.effects.effect import Effect, Offer

EFFECT_SHADERS = Path(__file__).parent / "effects" / "shaders"


class Lights:
    def __init__(self, effects: Sequence["Effect"], shadows: Sequence[Part], outdoors: Sequence[Part]) -> None:
        """`shadows` are those of clusters and `outdoors` a terrain's, where there are any."""
        self._makers: Mapping[Offer, Effect] = {name: effect for effect in effects for name in effect.offers}
        self._shadows, self._outdoors = tuple(shadows), tuple(outdoors)

    def offered(self, name: "Offer", *, besides: "Effect | None" = None) -> tuple[Part, ...]:
        maker = self._makers.get(name, besides)
        return maker.offers[name] if maker and maker is not besides else (EFFECT_SHADERS / f"no_{name}.wgsl",)

    def revision_of(self, name: "Offer") -> int:
        return self._makers[name].revision if name in self._makers else 0

    def for_surfaces(self, *, besides: "Effect | None" = None) -> tuple[Part, ...]:
        """The includer declares `frame`, and with clusters or a terrain `indices` and `SHADOW_SIDE`."""
        return (
            *ENVIRONMENT_SHADERS,
            *(self._shadows or [SHADERS / "plain_shadows.wgsl"]),
            *(self._outdoors or [SHADERS / "no_outdoors.wgsl"]),
            *self.offered("air", besides=besides),
            *self.offered("clouds", besides=besides),
            *(SHADERS / f"{name}.wgsl" for name in ("rays", "light", "tone")),
        )

    def for_effects(self, *, besides: "Effect | None" = None) -> tuple[Part, ...]:
        """All but an entry point. A pass that writes what an effect offers leaves that effect out."""
        words = [EFFECT_SHADERS / "words.wgsl"] if self._outdoors else []
        sides = {"SHADOW_SIDE": SHADOW_SIDE}
        return *COMMON, sides, *words, *self.for_surfaces(besides=besides), EFFECT_SHADERS / "scene.wgsl"
