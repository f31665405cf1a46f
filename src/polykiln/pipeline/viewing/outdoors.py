"""A scene's sky, clouds, ocean, smoke and particles, as the renderer takes them."""

from dataclasses import replace

import numpy as np

from polykiln.pipeline.synth.site import Site
from polykiln.pipeline.synth.sky.table import SkyTable
from polykiln.pipeline.viewing.description import Description, GroundTable, SunTable
from polykiln.pipeline.viewing.lands import ground_height_of
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.framing import direction_of
from polykiln.runtime.world import Land, Sun, View, World
from polykiln.synth.ocean.settings import Ocean
from polykiln.synth.sky.settings import Sky

EYE_HEIGHT, _OPEN_FIELD_OF_VIEW_DEG = 6.0, 55.0
# Soil, leaves and a clear sky are far darker than what is usually put in a studio.
OUTDOOR_EXPOSURE = 1.8
_CLOUD_OPACITY = 0.75
_WARM_WHITE = 1.0, 0.94, 0.845
# Round a map lies nothing that could be taken for a part of it.
_BEYOND_TERRAIN = 0.15, 0.16, 0.16
_SEA_COLOR = 0.03, 0.05, 0.08


def sky_table_of(described: Description) -> SkyTable | None:
    """A terrain, clouds and an ocean each bring a sky."""
    return described.sky or (SkyTable() if described.terrain or described.clouds or described.ocean else None)


def sun_of(table: SunTable, *, is_above_air: bool) -> Sun:
    """The default colour is that of a white sun after the air, which a sky is yet to take out of it."""
    color = table.color or ((1.0, 1.0, 1.0) if is_above_air else _WARM_WHITE)
    x, y, z = direction_of(table.azimuth, table.elevation).tolist()
    red, green, blue = (table.strength * each for each in color)
    return Sun((x, y, z), (red, green, blue), table.shadows)


def with_effects(world: World, described: Description, shelf: Shelf, sky: SkyTable | None) -> World:
    site = Site(shelf, ground_height_of(described.terrain, shelf) if described.terrain else None)
    ocean = described.ocean.settings() if described.ocean else None
    clouds = described.clouds.settings(site) if described.clouds and sky else None
    shade = _CLOUD_OPACITY * clouds.coverage if clouds else 0.0
    suited = replace(_suited_sky(world.land, ocean, described.ground), cloud_shade=shade)
    return replace(
        world,
        sky=sky.settings(suited) if sky else None,
        clouds=clouds,
        ocean=ocean,
        smoke=tuple(each.settings(site) for each in described.smoke),
        particles=tuple(each.settings(site) for each in described.particles),
    )


def _suited_sky(land: Land | None, ocean: Ocean | None, ground: GroundTable | None) -> Sky:
    """Its planet carries on from the scene's own water or ground."""
    sky = Sky(visibility=land.visibility, floor=land.position[1] + land.terrain.heights[0]) if land else Sky()
    if ocean:
        return replace(sky, floor=ocean.level, ground_color=_SEA_COLOR, is_plain=True)
    if land:
        return replace(sky, ground_color=_BEYOND_TERRAIN, is_plain=True)
    return replace(sky, floor=ground.height, ground_color=ground.color, is_plain=True) if ground else sky


def open_view(world: World, orbit: tuple[float, float] | None) -> View:
    """Of a world with nothing to frame: to the horizon, with the sun to one side, or as if from that orbit."""
    x, _, z = world.sun.toward
    ahead = (
        -direction_of(*orbit) if orbit else direction_of(np.degrees(np.arctan2(x, z)) - 25, 0 if world.ocean else 20)
    )
    position = np.array(
        [0.0, EYE_HEIGHT + (world.ocean.level if world.ocean else world.sky.floor if world.sky else 0.0), 0.0]
    )
    return View(position, position + 100 * ahead, _OPEN_FIELD_OF_VIEW_DEG)
