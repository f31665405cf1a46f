"""The options of a bake: those that it shares with a build, and its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.options import DECLARATIONS, Options
from polykiln.pipeline.options.declaration import Declaration, declarations_of, parse_declared
from polykiln.pipeline.options.loose_maps import LooseMapOptions
from polykiln.pipeline.options.maps import LOOSE_MAPS, MATERIAL_MAPS


@dataclass(frozen=True)
class BakeOptions:
    shared: Options
    loose: LooseMapOptions
    udim: str
    ptex: bool


_LOOSE = declarations_of(LooseMapOptions)
_UDIM = Declaration(
    "Maps",
    values.choice("auto", "on", "off"),
    "auto|on|off",
    "Whether each UV tile gets maps of its own. Default: yes, but for tiles that only hold offset copies.",
    "auto",
)
_PTEX = Declaration(
    "Maps",
    values.SWITCH,
    "",
    "Take LOW for a subdivision cage, and write a .ptx file for each map. It needs no UVs.",
    False,
)
_MAPS = DECLARATIONS["maps"]._replace(
    placeholder="NAME,...",
    help=f"Any of {', '.join(MATERIAL_MAPS + LOOSE_MAPS)}. "
    "Default: normal, what HIGH's materials have, and occlusion unless HIGH has colour.",
)
_SHARED = ("texture_size", "occlusion_rays", "id_by", "up", "unit", "device", "threads")
BAKE_DECLARATIONS = {
    "maps": _MAPS,
    **{name: DECLARATIONS[name] for name in _SHARED},
    "udim": _UDIM,
    "ptex": _PTEX,
    **_LOOSE,
}


def parse_bake_options(given: Mapping[str, object], spell: Callable[[str], str] = str) -> BakeOptions:
    """Messages name the options as `spell` does. None counts as not given."""
    for name in given:
        if name not in BAKE_DECLARATIONS:
            raise PolykilnError(f"bake has no option {name}.{values.did_you_mean(name, BAKE_DECLARATIONS)}")
    parsed = parse_declared(BAKE_DECLARATIONS, given, spell)
    if parsed.get("maps") == ():
        raise PolykilnError(f"there is nothing to bake when {spell('maps')} is none. Name a map.")
    ptex = parsed.pop("ptex", _PTEX.default)
    for name in (*_LOOSE, "udim") if ptex else ():
        if name in parsed:
            raise PolykilnError(f"{spell(name)} is for images, and {spell('ptex')} writes none. Leave one out.")
    loose = LooseMapOptions(**{name: parsed.pop(name) for name in _LOOSE if name in parsed})
    udim = parsed.pop("udim", _UDIM.default)
    return BakeOptions(Options(**parsed), loose, udim, ptex)
