"""The species that come with polykiln. Importing this is cheap."""

import contextlib
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.values import did_you_mean

GRAMMAR_SUFFIX = ".plant.toml"
SPECIES = ("conifer", "pine", "broadleaf", "birch", "bush", "fern", "grass", "flowers")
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
    from polykiln.core.files import user_cache_dir
    from polykiln.pipeline.cache import StageCache
    from polykiln.pipeline.fingerprints import code_version, key_of

    path = grammar_path(species)
    cache, key = StageCache(user_cache_dir() / "plants", _CACHE_BYTES), key_of(code_version(), species, int(seed))
    if (stored := cache.load(key)) is not None:
        return bytes(stored)
    from polykiln.pipeline.plant.asset import compile_plant
    from polykiln.pipeline.plant.parsing import read_grammar
    from polykiln.synth.plant.specimen import Specimen

    glb = compile_plant(Specimen(read_grammar(path), int(seed) % 2**64), species).glb
    with contextlib.suppress(OSError):
        cache.store(key, glb)
    return glb
