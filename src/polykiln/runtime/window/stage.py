"""A show on the GPU. Its pictures are drawn again only when they would differ."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polykiln.core.clusters import ClusteredModel
from polykiln.core.terrain import CRATER_DEPTH_SHARE, WIDEST_CRATER, Crater
from polykiln.gpu.context import Gpu
from polykiln.runtime.renderer import Renderer, Statistics
from polykiln.runtime.window.controls import menus
from polykiln.runtime.window.show import Show
from polykiln.runtime.world import View, World

_CRATER_SHARE, _LOWEST_EYE = 0.08, 0.5


class Picture:
    def __init__(self, gpu: Gpu, world: World, size: tuple[int, int]) -> None:
        self.renderer = Renderer(gpu, world, size)
        self._drawn: tuple[Any, ...] = ()
        self._statistics: Statistics | None = None

    @property
    def is_streaming(self) -> bool:
        return self.renderer.is_busy

    def update(self, size: tuple[int, int], view: View, seconds: float, mode: str) -> bool:
        """Whether it had to draw."""
        wanted = size, *view.position, *view.target, view.field_of_view_deg, self.renderer.moves * seconds, mode
        if wanted == self._drawn and not self.is_streaming:
            return False
        if size != self.renderer.targets.size:
            self.renderer.resize(size)
        self.renderer.draw(view, seconds, mode)
        self._drawn, self._statistics = wanted, None
        return True

    def forget(self) -> None:
        self._drawn = ()

    def statistics(self) -> Statistics | None:
        if self._drawn and self._statistics is None:
            self._statistics = self.renderer.statistics()
        return self._statistics


class Stage:
    def __init__(self, gpu: Gpu, show: Show, size: tuple[int, int], before: "Stage | None" = None) -> None:
        kept = {each.renderer.world: each for each in ((before.asset, before.source) if before else ()) if each}
        self.show = show
        self.asset: Picture = kept.get(show.world) or Picture(gpu, show.world, size)
        self.source: Picture | None = None
        if show.source:
            self.source = kept.get(show.source) or Picture(gpu, show.source, size)
        renderer = self.asset.renderer
        levels = [_level_count(herd.levels) for herd in renderer.populace.herds.placed] if renderer.populace else []
        self.menus = menus(max([renderer.cast.most_levels, *levels]), show.clips)
        self.clip_seconds = renderer.duration

    def is_streaming(self, *, with_source: bool) -> bool:
        return self.asset.is_streaming or bool(with_source and self.source and self.source.is_streaming)

    def dig(self, view: View) -> None:
        """A crater in the middle of the picture, as wide as a share of it."""
        if landscape := self.asset.renderer.landscape:
            ground, ahead = landscape.ground, -view.world_from_view[:, 2]
            start = view.position - ground.land.position
            if np.isfinite(distance := float(ground.surface.raycast(start, ahead))):
                (x, _, z), radius = (start + distance * ahead).tolist(), min(_CRATER_SHARE * distance, WIDEST_CRATER)
                ground.add_crater(Crater(x, z, radius, CRATER_DEPTH_SHARE * radius))
                self.asset.forget()

    def kept_above_ground(self, view: View) -> View:
        landscape = self.asset.renderer.landscape
        lift = max(_LOWEST_EYE - landscape.ground.clearance(view.position), 0.0) if landscape else 0.0
        return replace(view, position=view.position + np.array([0, lift, 0])) if lift else view

    def framing_view(self, aspect: float) -> View:
        return self.show.framing.view_of(self.asset.renderer.outline(self.show.subjects), aspect)


def _level_count(levels: Sequence[ClusteredModel]) -> int:
    """A stream's levels are the depths of its hierarchy."""
    return int(levels[0].hierarchy.depths.max()) + 1 if levels[0].is_on_disk else len(levels)
