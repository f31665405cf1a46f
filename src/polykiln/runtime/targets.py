"""The textures and buffers whose size follows the picture's."""

from polykiln.gpu.context import Gpu
from polykiln.gpu.structs import Struct
from polykiln.runtime.layouts import SAMPLES

# `link` holds the pixel's layer before this one, above a bit for each sample that this one covers.
LAYER = Struct("Layer", record="u32", triangle="u32", depth="f32", link="u32")
# On average. Past that, layers are dropped.
_LAYERS_PER_PIXEL = 4


class Targets:
    def __init__(self, gpu: Gpu, size: tuple[int, int], *, has_layers: bool) -> None:
        self.size, self.has_layers = size, has_layers
        extent, pixels = (*size, 1), size[0] * size[1]
        self._textures = {
            "visibility": gpu.texture("targets", extent, "rgba16uint", "RENDER_ATTACHMENT", samples=SAMPLES),
            "depths": gpu.texture("targets", extent, "depth32float", "RENDER_ATTACHMENT", samples=SAMPLES),
            "shaded": gpu.texture("targets", extent, "rgba16float", "STORAGE_BINDING|COPY_SRC"),
            "picture": gpu.texture("targets", extent, "rgba8unorm", "STORAGE_BINDING|COPY_SRC"),
        }
        self.picture, self.shaded = self._textures["picture"], self._textures["shaded"]
        list_bytes = min(pixels * _LAYERS_PER_PIXEL * LAYER.dtype.itemsize, gpu.largest_buffer)
        self.resources = {name: texture.create_view() for name, texture in self._textures.items()} | {
            "layer_heads": gpu.buffer("targets", 4 * (1 + pixels)),
            "layer_list": gpu.buffer("targets", list_bytes * has_layers),
        }
