"""The species that come with polykiln. Importing this is cheap."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.values import did_you_mean

if TYPE_CHECKING:
    from polykiln.pipeline.cache import StageCache


class Figure(NamedTuple):
    """What a terrain must know of a plant to place it, and to colour the ground with it."""

    width: float
    height: float
    canopy: tuple[float, float, float]  # as `canopy_of` gives it


GRAMMAR_SUFFIX = ".plant.toml"
# Of seed 0, so that an export need grow nothing. The tests hold these to the grammars.
FIGURES = {
    "conifer": Figure(8.6, 20.8, (0.027, 0.050, 0.014)),
    "pine": Figure(11.0, 22.5, (0.044, 0.062, 0.025)),
    "broadleaf": Figure(16.8, 16.0, (0.040, 0.071, 0.013)),
    "birch": Figure(11.3, 17.2, (0.073, 0.106, 0.031)),
    "bush": Figure(3.7, 2.4, (0.045, 0.078, 0.015)),
    "fern": Figure(1.93, 0.67, (0.059, 0.106, 0.018)),
    "grass": Figure(0.85, 0.54, (0.072, 0.111, 0.023)),
    "flowers": Figure(0.77, 0.55, (0.173, 0.199, 0.112)),
}
SPECIES = tuple(FIGURES)
_TRUE_NAMES = {"spruce": "conifer", "fir": "conifer", "oak": "broadleaf", "hazel": "bush"}
_CACHE_BYTES = 200_000_000


def grammar_path(species: str) -> Path:
    if species not in SPECIES:
        hint = did_you_mean(_TRUE_NAMES.get(species.lower(), species), SPECIES)
        hint = hint or f" Choose from {', '.join(SPECIES)}, or name a NAME{GRAMMAR_SUFFIX}."
        raise PolykilnError(f"there is no species {species}.{hint}")
    return Path(__file__).with_name("species") / f"{species}{GRAMMAR_SUFFIX}"


def stock_plant(species: str, seed: int) -> bytes:
    """A GLB with its levels. It is grown once, and then read from the cache."""
    path, (cache, key) = grammar_path(species), _entry(species, seed)
    if (stored := cache.load(key)) is not None:
        return bytes(stored)
    from polykiln.pipeline.plant.asset import compile_plant
    from polykiln.pipeline.plant.parsing import read_grammar
    from polykiln.synth.plant.specimen import Specimen

    glb = compile_plant(Specimen(read_grammar(path), int(seed) % 2**64), species).glb
    with contextlib.suppress(OSError):
        cache.store(key, glb)
    return glb


def is_in_stock(species: str, seed: int) -> bool:
    cache, key = _entry(species, seed)
    return cache.holds(key)


def _entry(species: str, seed: int) -> tuple["StageCache", str]:
    from polykiln.core.files import user_cache_dir
    from polykiln.pipeline.cache import StageCache
    from polykiln.pipeline.fingerprints import code_version, key_of

    return StageCache(user_cache_dir() / "plants", _CACHE_BYTES), key_of(code_version(), species, int(seed))
