"""A scene's sky, clouds, ocean, smoke and particles, as the renderer takes them."""

from dataclasses import replace

import numpy as np

from polykiln.pipeline.synth.site import Site
from polykiln.pipeline.synth.sky.table import SkyTable
from polykiln.pipeline.viewing.description import Description
from polykiln.pipeline.viewing.lands import ground_height_of
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.framing import direction_of
from polykiln.runtime.world import View, World

_EYE_HEIGHT, _OPEN_FIELD_OF_VIEW_DEG = 6.0, 55.0


def with_effects(world: World, described: Description, shelf: Shelf, *, has_panorama: bool) -> World:
    """Clouds and an ocean bring a sky, unless a panorama stands for it."""
    site = Site(shelf, ground_height_of(described.terrain, shelf) if described.terrain else None)
    sky = described.sky or (SkyTable() if described.clouds or described.ocean else None)
    return replace(
        world,
        sky=sky.settings(site) if sky and not has_panorama else None,
        clouds=described.clouds.settings(site) if described.clouds and not has_panorama else None,
        ocean=described.ocean.settings(site) if described.ocean else None,
        smoke=tuple(each.settings(site) for each in described.smoke),
        particles=tuple(each.settings(site) for each in described.particles),
    )


def open_view(world: World, orbit: tuple[float, float] | None) -> View:
    """Of a world with nothing to frame: to the horizon, with the sun to one side, or as if from that orbit."""
    x, _, z = world.sun.toward
    ahead = (
        -direction_of(*orbit) if orbit else direction_of(np.degrees(np.arctan2(x, z)) - 25, 0 if world.ocean else 20)
    )
    position = np.array([0.0, _EYE_HEIGHT + (world.ocean.level if world.ocean else 0.0), 0.0])
    return View(position, position + 100 * ahead, _OPEN_FIELD_OF_VIEW_DEG)
