"""The options that fit an asset to a platform: presets, targets, byte budgets and compression."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option
from polykiln.pipeline.options.sizes import SIZES


@dataclass(frozen=True, kw_only=True)
class PlatformOptions:
    preset: tuple[str, ...] | None = option(
        None,
        "Platforms",
        values.NAMES,
        "NAME[,NAME...]",
        "Take defaults from web, mobile, desktop, godot, unity, unreal, painter, or a .toml file of your own.",
    )
    target: tuple[str, ...] | None = option(
        None,
        "Platforms",
        values.NAMES,
        "NAME[,NAME...]",
        "Build these targets of the recipe, or these presets, each into a folder of its name. Default: the recipe's.",
    )
    max_bytes: tuple[int, ...] | None = option(
        None,
        "Platforms",
        SIZES,
        "SIZE[,SIZE...]",
        "The most that the asset's files may take, such as 1MB, then the most for each lower level. "
        "Triangles and textures share it for the least measured error.",
    )
    max_gpu_bytes: tuple[int, ...] | None = option(
        None, "Platforms", SIZES, "SIZE[,SIZE...]", "Likewise for GPU memory: buffers, and textures with their mips."
    )
    compress: str = option(
        "none",
        "Platforms",
        values.choice("none", "quantize", "meshopt"),
        "none|quantize|meshopt",
        "Store the GLB's vertices in fewer bits, and with meshopt also pack them. Default: none.",
    )
    image_format: str | None = option(
        None,
        "Platforms",
        values.choice("png", "jpeg", "webp"),
        "png|jpeg|webp",
        "The format of the GLB's textures. Default: png, or jpeg where a download budget needs it.",
    )
