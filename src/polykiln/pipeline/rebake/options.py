"""The options of a bake: those that it shares with a build, and its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.options import DECLARATIONS, Options
from polykiln.pipeline.options.declaration import Declaration
from polykiln.pipeline.options.maps import LOOSE_MAPS, MATERIAL_MAPS


class MapFormat(NamedTuple):
    suffix: str
    dtype: str | None  # None leaves each map the depth that it has in a build


MAP_FORMATS = {
    "png": MapFormat(".png", None),
    "png8": MapFormat(".png", "uint8"),
    "png16": MapFormat(".png", "uint16"),
    "tiff8": MapFormat(".tif", "uint8"),
    "tiff16": MapFormat(".tif", "uint16"),
    "exr": MapFormat(".exr", "float32"),
}


@dataclass(frozen=True)
class BakeOptions:
    shared: Options
    map_format: str = "png"
    green: str = "up"
    udim: str = "auto"


def _choice(words: tuple[str, ...], help: str) -> Declaration:
    return Declaration("Maps", values.choice(*words), "|".join(words), help)


_OWN = {
    "map_format": _choice(
        tuple(MAP_FORMATS),
        "The loose maps' format; exr holds 32-bit floats. "
        "Default: png, with 16 bits for height, curvature and position, and 8 for the rest.",
    ),
    "green": _choice(
        ("up", "down"),
        "Which way green points in loose normal and bent-normal maps: up for OpenGL, down for DirectX. Default: up.",
    ),
    "udim": _choice(
        ("auto", "on", "off"),
        "Whether each UV tile gets maps of its own. Default: yes, but for tiles that only hold offset copies.",
    ),
}
_MAPS = DECLARATIONS["maps"]._replace(
    placeholder="NAME,...",
    help=f"Any of {', '.join(MATERIAL_MAPS + LOOSE_MAPS)}. "
    "Default: normal, what HIGH's materials have, and occlusion unless HIGH has colour.",
)
_SHARED = ("texture_size", "occlusion_rays", "id_by", "up", "unit", "device", "threads")
BAKE_DECLARATIONS = {"maps": _MAPS, **{name: DECLARATIONS[name] for name in _SHARED}, **_OWN}


def parse_bake_options(given: Mapping[str, object], spell: Callable[[str], str] = str) -> BakeOptions:
    """Messages name the options as `spell` does. None counts as not given."""
    parsed: dict[str, Any] = {}
    for name, value in given.items():
        if name not in BAKE_DECLARATIONS:
            raise PolykilnError(f"bake has no option {name}.{values.did_you_mean(name, BAKE_DECLARATIONS)}")
        if value is not None:
            try:
                parsed[name] = BAKE_DECLARATIONS[name].kind.parse(value)
            except ValueError as error:
                raise PolykilnError(f"{spell(name)} {error}") from None
    if parsed.get("maps") == ():
        raise PolykilnError(f"there is nothing to bake when {spell('maps')} is none. Name a map.")
    own = {name: parsed.pop(name) for name in _OWN if name in parsed}
    return BakeOptions(Options(**parsed), **own)
