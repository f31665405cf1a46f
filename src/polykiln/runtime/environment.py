"""Image-based light: a panorama, blurred for each roughness, and the table that goes with it."""

import itertools
from typing import Any

import numpy as np
import PIL.Image

from polykiln.core.arrays import F32_3D, Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.runtime.layouts import COMMON, SHADERS

# Layers for roughness from 1/6 to 1, then one of diffuse light. The panorama itself serves a mirror.
_GLOSSY_LAYERS = 6
_BLURRED_SIZE = 128, 64
_WIDEST = 4096
_TABLE_SIDE = 32
_BRIGHTEST = 60_000.0
# A live sky holds no sun, and so needs fewer.
_SAMPLE_COUNT, _LIVE_SAMPLE_COUNT = 96, 24
# A texel so many times brighter than the mean is a sun. It would mottle what it lights, unless diffuse light is summed
# in full, and glossy samples are wider than their gaps, by a mip, and four times as many.
_SUN_CONTRAST = 200
ENVIRONMENT_SHADERS = ({"GLOSSY_LAYERS": _GLOSSY_LAYERS, "REFLECTANCE_SIDE": _TABLE_SIDE}, SHADERS / "panorama.wgsl")


class _Blurred:
    """A panorama's blurs, and after them a layer with the table of reflectance in its corner."""

    def __init__(self, gpu: Gpu, panorama: Any, sample_count: int, overlap: int = 0) -> None:
        self._texture = gpu.texture(
            "environment", (*_BLURRED_SIZE, _GLOSSY_LAYERS + 2), "rgba16float", "STORAGE_BINDING|COPY_SRC"
        )
        filters = dict.fromkeys(("mag_filter", "min_filter", "mipmap_filter"), "linear")
        self.resources = {
            "panorama": panorama.create_view(),
            "panorama_sampler": gpu.device.create_sampler(address_mode_u="repeat", **filters),
            "blurred": self._texture.create_view(dimension="2d-array"),
        }
        counts = {"BLUR_SAMPLES": sample_count * 4**overlap, "BLUR_OVERLAP": float(overlap)}
        self._program = program_of(gpu, *COMMON, *ENVIRONMENT_SHADERS, counts, SHADERS / "prefilter.wgsl")
        self._bound = self._program.bind(**self.resources)
        with gpu.computing() as work:
            self._program.dispatch(work, "integrate", self._bound, _TABLE_SIDE // 8, _TABLE_SIDE // 8)

    def blur(self, work: Any) -> None:
        groups = _BLURRED_SIZE[0] // 8, _BLURRED_SIZE[1] // 8, _GLOSSY_LAYERS + 1
        self._program.dispatch(work, "blur", self._bound, *groups)


class Environment:
    def __init__(self, gpu: Gpu, radiance: F32_3D | None) -> None:
        mips = _mips(studio() if radiance is None else radiance)
        size = mips[0].shape[1], mips[0].shape[0], 1
        self._panorama = gpu.texture("environment", size, "rgba16float", "COPY_DST", mips=True)
        for mip, pixels in enumerate(mips):
            gpu.write_layer(self._panorama, pixels, mip=mip)
        has_sun = float(mips[0].max()) > _SUN_CONTRAST * float(mips[-1].max())
        self._blurred = _Blurred(gpu, self._panorama, _SAMPLE_COUNT, overlap=int(has_sun))
        self.resources = self._blurred.resources
        with gpu.computing() as work:
            self._blurred.blur(work)


class LiveEnvironment:
    """One that the GPU paints, into the first of its `levels`, and then filters."""

    def __init__(self, gpu: Gpu, size: tuple[int, int]) -> None:
        self.panorama = gpu.texture("environment", (*size, 1), "rgba16float", "STORAGE_BINDING|COPY_SRC", mips=True)
        self.levels = [
            self.panorama.create_view(base_mip_level=mip, mip_level_count=1)
            for mip in range(self.panorama.mip_level_count)
        ]
        self._blurred = _Blurred(gpu, self.panorama, _LIVE_SAMPLE_COUNT)
        self.resources = self._blurred.resources
        self._halver = program_of(gpu, SHADERS / "halve.wgsl")
        self._halvings = [
            (
                self._halver.bind(**self.resources, finer=finer, coarser=coarser),
                *(groups_for(max(side >> mip, 1), 8) for side in size),
            )
            for mip, (finer, coarser) in enumerate(itertools.pairwise(self.levels), 1)
        ]

    def filter(self, work: Any) -> None:
        for halving in self._halvings:
            self._halver.dispatch(work, "halve", *halving)
        self._blurred.blur(work)


def _mips(radiance: F32_3D) -> list[Array]:
    width = min(max(1 << (radiance.shape[1] - 1).bit_length(), 2 * _BLURRED_SIZE[0]), _WIDEST)
    finite = np.nan_to_num(radiance).clip(0, _BRIGHTEST).astype(np.float32)
    planes = [PIL.Image.fromarray(finite[:, :, channel]) for channel in (0, 1, 2, 0)]
    mips = []
    for mip in range(width.bit_length()):
        size = width >> mip, max(width >> mip + 1, 1)
        planes = [
            plane.resize(size, PIL.Image.Resampling.BOX if mip else PIL.Image.Resampling.BILINEAR) for plane in planes
        ]
        mips.append(np.dstack([np.asarray(plane) for plane in planes]).astype(np.float16))
    return mips


def studio() -> F32_3D:
    """A grey dome over a darker floor, with a cool fill and a rim light. The sun is the key."""
    latitude, longitude = np.meshgrid(
        (0.5 - (np.arange(128) + 0.5) / 128) * np.pi, ((np.arange(256) + 0.5) / 256 - 0.5) * 2 * np.pi, indexing="ij"
    )
    level = np.cos(latitude)
    directions = np.dstack([level * np.sin(longitude), np.sin(latitude), -level * np.cos(longitude)])
    rise = (0.5 + 0.5 * np.tanh(3 * directions[:, :, 1]))[:, :, None]
    radiance = (1 - rise) * np.array([0.075, 0.068, 0.062]) + rise * np.array([0.21, 0.23, 0.27])
    for toward, color in (((0.85, 0.3, 0.45), (1.1, 1.25, 1.55)), ((0.3, 0.62, -0.75), (2.6, 2.7, 3.0))):
        nearness = directions @ np.divide(toward, np.linalg.norm(toward))
        radiance += np.clip((nearness - 0.93) / 0.03, 0, 1)[:, :, None] * np.array(color)
    return np.asarray(radiance, np.float32)
