"""`polykiln synth ocean`."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map
from polykiln.formats.flipbook import sheet_of, sheet_shape
from polykiln.formats.images import encode_image
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.synth.job import Baked, Job, name_of
from polykiln.pipeline.synth.manifests import encode_manifest
from polykiln.pipeline.synth.ocean.recipe import OceanRecipe, read_ocean
from polykiln.synth.ocean.loop import Loop, loop_of, looping_band
from polykiln.synth.ocean.settings import Ocean
from polykiln.synth.ocean.spectrum import Spectrum

MANIFEST_VERSION = 1
# Unless they are given, the tile holds so many of the peak's waves, and the loop so many of its periods.
_TILE_PEAKS, _LOOP_PERIODS = 3, 2
_LEAST_TILE, _LEAST_SECONDS = 1.0, 1.0
_LEAST_HEIGHT_SHARE = 0.9
# Rounding to whole turns may hasten a wave by a third in any loop.
_MOST_HASTE = 4 / 3


def bake(job: Job) -> Baked:
    inputs = [] if job.source is None else [Path(job.source)]
    asked, ocean = read_ocean(inputs[0]) if inputs else (OceanRecipe(), Ocean())
    name = name_of(inputs[0], "ocean") if inputs else "ocean"
    ocean = ocean if job.seed is None else replace(ocean, seed=job.seed)
    with blaming(job.source):
        columns, rows = sheet_shape(asked.frames, asked.resolution, asked.resolution)
    spectrum = Spectrum(ocean)
    period = math.tau / spectrum.peak_frequency
    tile = asked.tile or max(round(_TILE_PEAKS * spectrum.peak_length, 1), _LEAST_TILE)
    seconds = asked.duration or max(round(_LOOP_PERIODS * period, 1), _LEAST_SECONDS)
    with job.observer.task("making waves"):
        band = looping_band(ocean, tile, asked.resolution, seconds, asked.frames)
        loop = loop_of(ocean, band, asked.resolution, asked.frames)
    suffixes = {"displacement": ".exr", "normal": ".png", "foam": ".png"}
    with job.observer.task("encoding"):
        sheets = parallel_map(lambda role: encode_image(sheet_of(_pixels(loop, role)), suffixes[role]), suffixes)
    names = {role: f"{name}_{role}{suffix}" for role, suffix in suffixes.items()}
    layout = {"frames": asked.frames, "columns": columns, "rows": rows, "resolution": asked.resolution}
    spans = {"tile": tile, "duration": seconds, "fps": asked.frames / seconds}
    bounds = [[float(extreme(loop.shifts[..., axis])) for axis in range(3)] for extreme in (np.min, np.max)]
    manifest = {"version": MANIFEST_VERSION, **layout, **spans, "bounds": bounds, **names}
    files = {f"{name}.ocean.json": encode_manifest(manifest)}
    height, wanted = 4 * float(loop.shifts[..., 1].std()), spectrum.significant_height()
    figures = {
        **layout,
        **spans,
        "significant_height": {"measured": height, "spectrum": wanted},
        "shortest_wave": math.tau / float(band.wavenumbers.max()),
        "foam_cover": float(loop.foam.mean()),
    }
    findings = [
        f"{asked.frames} frames of a tile of {tile:g} m, which loop in {seconds:g} s.",
        f"The significant wave height is {height:.3g} m, and the spectrum's is {wanted:.3g} m.",
    ]
    warnings = ["wakes do not tile, and are left out."] if ocean.wakes else []
    if height < _LEAST_HEIGHT_SHARE * wanted - 1e-3:
        warnings.append(
            f"the loop holds {height / wanted:.0%} of the waves' height. The tallest are {spectrum.peak_length:.4g} m "
            f"long and pass in {period:.3g} s. Change tile, duration, frames or resolution."
        )
    if period / seconds > _MOST_HASTE:
        warnings.append(
            f"the tallest waves run {period / seconds:.3g} times too fast, to turn once in the loop. "
            f"Make duration at least {period:.3g}."
        )
    files |= dict(zip(names.values(), sheets, strict=True))
    return Baked(name, ocean.seed, files, figures, findings, inputs, warnings)


def _pixels(loop: Loop, role: str) -> Array:
    if role == "displacement":
        return loop.shifts.astype(np.float16)
    if role == "foam":
        return np.asarray(np.rint(255 * loop.foam[..., None]), np.uint8)
    # As a tangent-space map of a level quad, in OpenGL's convention: the top of a frame lies towards -Z.
    return np.asarray(
        np.rint(127.5 + loop.normals[..., [0, 2, 1]] * np.array([127.5, -127.5, 127.5], np.float32)), np.uint8
    )
