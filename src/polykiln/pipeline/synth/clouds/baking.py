"""The clouds' share of `polykiln synth sky`."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_3D
from polykiln.formats.dds import encode_dds_volume
from polykiln.formats.flipbook import sheet_of, sheet_shape
from polykiln.formats.png import encode_png
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for
from polykiln.gpu.timers import Commands
from polykiln.pipeline.synth.manifests import encode_manifest
from polykiln.runtime.clouds.effect import CloudEffect
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import Triple, View, World
from polykiln.synth.clouds.layer import Layer
from polykiln.synth.clouds.volumes import texels_of

MANIFEST_VERSION = 1
# So that no submission runs long enough for a slow GPU's watchdog.
_RAYS_AT_ONCE = 1 << 19
# Of the one frame that places the layer. lavapipe would compile its shading again for sides that are powers of two.
_UNSEEN_SIZE = 12, 12


@dataclass(frozen=True)
class BakedClouds:
    added: F32_3D  # (height, width, 3): their own light, less what their shadows take from the haze
    transmittance: F32_3D  # (height, width, 1)
    layer: Layer

    def over(self, clear_sky: F32_3D) -> F32_3D:
        return np.asarray(clear_sky * self.transmittance + self.added).clip(0)


def baked_clouds(gpu: Gpu, world: World, position: Triple, size: tuple[int, int]) -> BakedClouds:
    """The clouds of a world that has a sun, a sky and clouds, and needs nothing else, from that position at time 0.

    `size` is the width and height of a panorama whose middle looks down -Z.
    """
    renderer = Renderer(gpu, world, _UNSEEN_SIZE)
    renderer.draw(View(np.array(position), np.add(position, (0, 0, -1))))
    clouds = next(each for each in renderer.effects.all if isinstance(each, CloudEffect))
    dome, commands = clouds.panorama(size), Commands(gpu)
    parts = min(groups_for(size[0] * size[1], _RAYS_AT_ONCE), size[1])
    for part in range(parts):
        with commands.frame():
            dome.draw(commands, part, parts)
    texels = gpu.read_layer(dome.texture, np.float16).astype(np.float32)
    return BakedClouds(texels[:, :, :3], 1 - texels[:, :, 3:], clouds.layer)


def cloud_files(gpu: Gpu, layer: Layer, name: str) -> dict[str, bytes]:
    """The noise volumes, the weather map and their manifest."""
    files = {f"{name}_weather.png": encode_png(np.rint(layer.weather * 65535).astype(np.uint16))}
    clouds = layer.clouds
    manifest: dict[str, object] = {
        "version": MANIFEST_VERSION,
        "altitude": clouds.altitude,
        "thickness": clouds.thickness,
        "density": clouds.density,
        "wind": layer.wind.round(6).tolist(),
        "weather": {"file": f"{name}_weather.png", "size": layer.weather_size},
    }
    volumes = {"shape": (layer.noises.shape, layer.shape_size), "detail": (layer.noises.detail, layer.detail_size)}
    for role, (volume, metres) in volumes.items():
        texels, stem = texels_of(gpu, volume), f"{name}_cloud_{role}"
        side = len(texels)
        files |= {f"{stem}.dds": encode_dds_volume(texels), f"{stem}.png": encode_png(sheet_of(texels))}
        columns, rows = sheet_shape(side, side, side)
        layout = {"texels": side, "columns": columns, "rows": rows, "size": metres}
        manifest[role] = {"volume": f"{stem}.dds", "sheet": f"{stem}.png", **layout}
    return files | {f"{name}.clouds.json": encode_manifest(manifest)}
