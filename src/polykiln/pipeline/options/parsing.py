"""From what a flag, a recipe or a keyword says to checked options that do not contradict each other."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.options import DECLARATIONS
from polykiln.pipeline.options.declaration import parse_declared, parse_value

_LEVEL_LISTS = ("triangles", "max_error", "pixels", "max_bytes", "max_gpu_bytes")


def parse_options(given: Mapping[str, object], spell: Callable[[str], str] = str) -> dict[str, Any]:
    """Check the options from one place. Messages name them as `spell` does. None counts as not given."""
    for name in given:
        if name not in DECLARATIONS:
            raise PolykilnError(f"there is no option {name}.{values.did_you_mean(name, DECLARATIONS)}")
    parsed = parse_declared(DECLARATIONS, given, spell)
    _refuse_conflicts(parsed, spell)
    return parsed


def parse_path(name: str, value: object) -> Path:
    path: Path = parse_value(values.PATH, name, value)
    return path


def _refuse_conflicts(given: Mapping[str, Any], spell: Callable[[str], str]) -> None:
    for name in _LEVEL_LISTS:
        listed = len(given.get(name, ()))
        if listed > 1 and given.get("lods", listed) != listed:
            raise PolykilnError(
                f"{spell(name)} lists {listed} levels but {spell('lods')} is {given['lods']}. Drop one of them."
            )
    if "texture_size" in given and "texel_density" in given:
        raise PolykilnError(f"{spell('texture_size')} and {spell('texel_density')} both size the maps. Drop one.")
    if given.get("keep_uvs") and "mirror" in given:
        raise PolykilnError(f"{spell('mirror')} replaces half of the UVs that {spell('keep_uvs')} keeps. Drop one.")
    for name in ("rig", "clips"):
        if given.get("static") and name in given:
            raise PolykilnError(f"{spell('static')} drops the motion that {spell(name)} adds. Drop one.")
    if given.get("bake_lods") and given.get("maps") == ():
        raise PolykilnError(f"{spell('bake_lods')} has nothing to bake when {spell('maps')} is none. Drop one.")
    for channel in ("metallic", "roughness"):
        if channel in given and channel in given.get("maps", ()):
            raise PolykilnError(f"{spell(channel)} overrides the {channel} map in {spell('maps')}. Drop one.")


def override(recipe: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """A flag displaces the recipe's value, and any other that would contradict it. So does a later recipe."""
    displaced = {channel for channel in ("metallic", "roughness") if channel in flags.get("maps", ())}
    if "texture_size" in flags or "texel_density" in flags:
        displaced |= {"texture_size", "texel_density"}
    if any(len(flags.get(name, ())) > 1 for name in _LEVEL_LISTS):
        displaced.add("lods")
    if flags.get("static"):
        displaced |= {"rig", "rigid", "clips"}
    if flags.keys() & {"rig", "clips"}:
        displaced.add("static")
    if flags.get("maps") == ():
        displaced.add("bake_lods")
    kept = {name: value for name, value in recipe.items() if name not in displaced}
    if kept.get("maps"):
        replaced = flags.keys() & {"metallic", "roughness"}
        # An empty list would mean no atlas at all.
        kept["maps"] = tuple(name for name in kept["maps"] if name not in replaced) or None
    return kept | dict(flags)
