"""`polykiln synth sky`: the sky of a scene or a recipe, as an environment map and tables."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.images import encode_image
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline import values
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.keys import key
from polykiln.pipeline.synth.clouds.baking import baked_clouds, cloud_files
from polykiln.pipeline.synth.clouds.table import CloudsTable
from polykiln.pipeline.synth.job import Baked, Job, name_of, read_recipe
from polykiln.pipeline.synth.manifests import encode_manifest
from polykiln.pipeline.synth.sky.table import SkyTable
from polykiln.pipeline.viewing.description import Description, SunTable
from polykiln.pipeline.viewing.lands import ground_height_of, land_of
from polykiln.pipeline.viewing.options import Triple, ViewingOptions
from polykiln.pipeline.viewing.outdoors import EYE_HEIGHT, OUTDOOR_EXPOSURE, sun_of, with_effects
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.world import World
from polykiln.synth.sky import maps
from polykiln.synth.sky.atmosphere import Atmosphere
from polykiln.synth.sky.medium import AIR_DEPTH, PLANET_RADIUS, SUN_RADIUS_RAD
from polykiln.synth.sky.probe import Probe
from polykiln.synth.sky.settings import Sky

MANIFEST_VERSION = 1
# The tables hold no more, and files whose lower bits are clear are a third of the size.
_MANTISSA_BITS = 11


@dataclass(frozen=True, kw_only=True)
class SkyRecipe(Description):
    width: int = key(values.whole_number(16, 4096), 2048)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % 2:
            raise ValueError(f"a panorama is twice as wide as it is high, so its width cannot be {self.width}.")
        if self.environment.file:
            raise ValueError("its sky is a panorama already. Drop the file in [environment].")


def bake(job: Job) -> Baked:
    path = None if job.source is None else Path(job.source)
    recipe = read_recipe(path, SkyRecipe) if path else SkyRecipe(clouds=CloudsTable())
    name = name_of(path, "sky") if path else "sky"
    with blaming(path or Path(name)):
        world, sky, position = _seen_in(_seeded(recipe, job.seed), Shelf())
    gpu, size = shared_gpu(), (recipe.width, recipe.width // 2)
    atmosphere = Atmosphere(gpu, sky, world.sun.toward, world.sun.color)
    probe = Probe(gpu, atmosphere, position)
    sunless = probe.sky(maps.directions_of(size)).added * world.environment_strength
    disc = maps.sun_disc(atmosphere, probe, size)
    open_sunlight = (disc * maps.solid_angles(size)).sum(axis=(0, 1))
    clouds = baked_clouds(gpu, world, position, size) if world.clouds else None
    if clouds:
        sunless, disc = clouds.over(sunless), disc * clouds.transmittance

    pictures = {"environment": sunless + disc, "without_sun": sunless} | maps.table_pictures(gpu, atmosphere, probe)
    names = {role: f"{name}.exr" if role == "environment" else f"{name}_{role}.exr" for role in pictures}
    sunlight = (disc * maps.solid_angles(size)).sum(axis=(0, 1))
    figures = {
        "size": list(size),
        "position": list(position),
        "exposure": recipe.exposure or OUTDOOR_EXPOSURE,
        "gain": atmosphere.gain,
        "sun": _sun_figures(atmosphere, open_sunlight, sunlight),
    }
    manifest = {"version": MANIFEST_VERSION, "files": names, **figures, **_layout_figures(atmosphere)}
    files = {names[role]: _exr(pixels) for role, pixels in pictures.items()}
    files[f"{name}.sky.json"] = encode_manifest(manifest)
    finding = (
        f"The sun gives an irradiance of {sunlight.mean():.3g}, with all light raised {atmosphere.gain:.3g} times."
    )
    files |= cloud_files(gpu, clouds.layer, name) if clouds else {}
    return Baked(name, sky.seed, files, figures, [finding], [path] if path else [])


def _seeded(recipe: SkyRecipe, seed: int | None) -> SkyRecipe:
    if seed is None:
        return recipe
    clouds = replace(recipe.clouds, seed=seed) if recipe.clouds else None
    return replace(recipe, sky=replace(recipe.sky or SkyTable(), seed=seed), clouds=clouds)


def _seen_in(recipe: SkyRecipe, shelf: Shelf) -> tuple[World, Sky, Triple]:
    """A world of only its sun, sky and clouds, and where its camera starts."""
    sun = recipe.sun or SunTable()
    if not (sun.strength and sun.color != (0, 0, 0)):
        raise PolykilnError("its sun is out, so its sky would be black. For night, give [sun] an elevation of -20.")
    land = land_of(recipe.terrain, ViewingOptions(), shelf) if recipe.terrain else None
    world = World((), sun_of(sun, is_above_air=True), environment_strength=recipe.environment.strength, land=land)
    world = with_effects(world, replace(recipe, smoke=(), particles=()), shelf, recipe.sky or SkyTable())
    assert world.sky
    cameras = list(recipe.camera.cameras().values())
    x, y, z = cameras[0].position if cameras else (0.0, world.sky.floor + EYE_HEIGHT, 0.0)
    if cameras and recipe.terrain and recipe.camera.above_ground:
        y += ground_height_of(recipe.terrain, shelf)(x, z)
    return replace(world, land=None, ocean=None), world.sky, (x, y, z)


def _sun_figures(atmosphere: Atmosphere, open_sunlight: Array, sunlight: Array) -> dict[str, Any]:
    return {
        "direction": list(atmosphere.toward_sun),
        "radius_rad": SUN_RADIUS_RAD,
        "above_air": [atmosphere.gain * each for each in atmosphere.sun_color],
        "above_clouds": open_sunlight.tolist(),
        "irradiance": sunlight.tolist(),
    }


def _layout_figures(atmosphere: Atmosphere) -> dict[str, Any]:
    return {
        "height": 1000 * atmosphere.height,
        "planet_radius": 1000 * PLANET_RADIUS,
        "air_depth": 1000 * AIR_DEPTH,
        "aerial_slices": maps.AERIAL_SLICES,
        "aerial_reach": maps.AERIAL_REACH,
    }


def _exr(pixels: Array) -> bytes:
    step = np.uint32(1 << 23 - _MANTISSA_BITS)
    bits = np.ascontiguousarray(pixels, np.float32).view(np.uint32)
    return encode_image(((bits + step // 2) & ~(step - 1)).view(np.float32), ".exr")
