"""The options for atlases and bakes."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option

MATERIAL_MAPS = ("normal", "color", "occlusion", "roughness", "metallic", "emissive")
LOOSE_MAPS = ("height", "curvature", "thickness", "bent-normal", "object-normal", "position", "id")

DEFAULT_TEXTURE_SIZE = 2048
MAX_ATLASES = 64
MIN_TEXTURE_SIZE = 32
# Room for a few charts and their gutters.
MIN_LIGHTMAP_SIZE = 8
# The largest texture that desktop graphics APIs guarantee.
MAX_TEXTURE_SIZE = 16_384


@dataclass(frozen=True, kw_only=True)
class MapOptions:
    maps: tuple[str, ...] | None = option(
        None,
        "Maps",
        values.names_or_none(*MATERIAL_MAPS, *LOOSE_MAPS),
        "NAME,...|none",
        f"In the material: {', '.join(MATERIAL_MAPS)}. As loose files: {', '.join(LOOSE_MAPS)}. "
        "Default: normal, what the source's materials have, and occlusion unless the source has colour.",
    )
    texture_size: int | None = option(
        None,
        "Maps",
        values.whole_number(MIN_TEXTURE_SIZE, MAX_TEXTURE_SIZE),
        "N",
        f"The side of each map, in texels. Default: {DEFAULT_TEXTURE_SIZE}.",
    )
    shrink_textures: bool = option(
        False,
        "Maps",
        values.SWITCH,
        "",
        "Where the source keeps its own textures, halve each until no side exceeds the texture size.",
    )
    texel_density: float | None = option(
        None,
        "Maps",
        values.number(1e-6, 1e9),
        "N",
        "Texels per metre: the maps get the smallest power-of-two side that reaches it.",
    )
    texel_distribution: str = option(
        "auto",
        "Maps",
        values.choice("auto", "even", "detail"),
        "auto|even|detail",
        "Spread texels evenly, or by the detail that each chart holds. "
        "Default: by detail where the source has colour, unless a texel density is set.",
    )
    atlases: int = option(
        1,
        "Maps",
        values.whole_number(1, MAX_ATLASES),
        "N",
        "The number of atlases, each with its own material. Default: 1.",
    )
    texture_sets: str | None = option(
        None,
        "Maps",
        values.choice("part", "material"),
        "part|material",
        "Give each of the source's parts, or materials, its own atlas and material. Default: all share one.",
    )
    id_by: str = option(
        "all",
        "Maps",
        values.choice("all", "part", "material", "polygroup"),
        "all|part|material|polygroup",
        "What the id map tells apart. Each colour follows from a name. Default: all.",
    )
    mirror: str | None = option(
        None,
        "Maps",
        values.choice("auto", "x", "y", "z"),
        "auto|x|y|z",
        "Build the half on the positive side of this axis and mirror it, so that both halves share their texels.",
    )
    lightmap_size: int | None = option(
        None,
        "Maps",
        values.whole_number(MIN_LIGHTMAP_SIZE, MAX_TEXTURE_SIZE),
        "N",
        "Add a second UV set for a lightmap of this side, in texels. One lightmap serves all levels.",
    )
    occlusion_rays: int | None = option(
        None,
        "Maps",
        values.whole_number(1, 16_384),
        "N",
        "Rays per texel for occlusion, thickness and bent normals. Default: a few, shared between neighbours.",
    )
