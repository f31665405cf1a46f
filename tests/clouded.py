"""Renderers with clouds, and what their passes leave."""

import numpy as np
import pytest
from drawn import renderer_of

from polykiln.runtime.clouds import effect
from polykiln.runtime.framing import direction_of
from polykiln.runtime.world import Sun, View
from polykiln.synth.clouds.layer import PLANET_RADIUS
from polykiln.synth.clouds.settings import Clouds
from polykiln.synth.sky.settings import Sky

SIZE = 96, 54


def cloudy(clouds, *shown, size=SIZE, sun=(100, 40), sky=None, **world):
    """With a small dome, which would otherwise be most of the work."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(effect, "_DOME_SIZE", (32, 16))
        sunlight = Sun(tuple(direction_of(*sun)), (2.9, 2.9, 2.9), casts_shadows=False)
        return renderer_of(*shown, size=size, sun=sunlight, sky=sky or Sky(), clouds=clouds, **world)


def slab(thickness, density, altitude=1000.0):
    return Clouds(altitude=altitude, thickness=thickness, density=density, erosion=0, weather=np.ones((4, 4), "f4"))


def looking(azimuth, pitch, position=(0, 2, 0), field_of_view_deg=55.0):
    return View(np.array(position, float), position + direction_of(azimuth, pitch), field_of_view_deg)


def clouds_in(renderer):
    """The light that they add to each pixel of the last frame, and their transmittance."""
    width, height = renderer.targets.size
    texture = renderer.effects.all[1].picture.texture
    return renderer.gpu.read_layer(texture, np.float16)[:height, :width].astype(float)


def still(renderer, seen_from, seconds=0.0):
    renderer.draw_settled(seen_from, seconds)
    return clouds_in(renderer)


def chords(height, rays, low, high):
    """The length of each ray, from that height over a planet, between two others, unless the planet stops it."""
    radius = PLANET_RADIUS + height

    def ends(at):
        middle = -radius * rays[..., 1]
        half = np.sqrt(np.maximum(middle**2 - radius**2 + (PLANET_RADIUS + at) ** 2, 0))
        return (middle - half).clip(0), (middle + half).clip(0)

    enters, leaves = ends(0)
    stop = np.where(leaves > enters, enters, np.inf)
    outer, inner = (np.minimum(last, stop) - np.minimum(first, stop) for first, last in (ends(high), ends(low)))
    return outer - inner
