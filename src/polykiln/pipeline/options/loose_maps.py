"""The options for maps that are files of their own, in a build and in a bake."""

from dataclasses import dataclass
from typing import NamedTuple

from polykiln.pipeline import values
from polykiln.pipeline.loose_maps.naming import DEFAULT_TEMPLATE, TEMPLATE
from polykiln.pipeline.options.declaration import option
from polykiln.pipeline.options.map_requests import REQUESTS, Request


class MapFormat(NamedTuple):
    suffix: str
    dtype: str | None  # None leaves each map the depth that it has
    is_for_gpu: bool = False


MAP_FORMATS = {
    "png": MapFormat(".png", None),
    "png8": MapFormat(".png", "uint8"),
    "png16": MapFormat(".png", "uint16"),
    "tiff8": MapFormat(".tif", "uint8"),
    "tiff16": MapFormat(".tif", "uint16"),
    "exr": MapFormat(".exr", "float32"),
    "dds": MapFormat(".dds", None, is_for_gpu=True),
    "ktx2": MapFormat(".ktx2", None, is_for_gpu=True),
}


@dataclass(frozen=True, kw_only=True)
class LooseMapOptions:
    loose_maps: tuple[Request, ...] | None = option(
        None,
        "Loose maps",
        REQUESTS,
        "NAME,...|none",
        "Also write these as files: any map, smoothness, opacity, orm, Unity's mask, or a packing of your own such as "
        "rma=roughness+metallic+occlusion. N=normal renames a map.",
    )
    map_name: str = option(
        DEFAULT_TEMPLATE,
        "Loose maps",
        TEMPLATE,
        "TEMPLATE",
        f"The files' names, which may also hold {{material}}. Default: {DEFAULT_TEMPLATE}, less the blank fields.",
    )
    map_format: str = option(
        "png",
        "Loose maps",
        values.choice(*MAP_FORMATS),
        "|".join(MAP_FORMATS),
        "The files' format. exr holds 32-bit floats; dds and ktx2 hold BC4, BC5 or BC7, with mips. "
        "Default: png, with 16 bits for height, curvature and position, and 8 for the rest.",
    )
    green: str = option(
        "up",
        "Loose maps",
        values.choice("up", "down"),
        "up|down",
        "Which way green points in loose normal and bent-normal maps: up for OpenGL, down for DirectX. Default: up.",
    )
