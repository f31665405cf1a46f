"""The built-in materials, each painted once and then read from the cache."""

import contextlib
import functools

from polykiln.core.files import user_cache_dir
from polykiln.core.terrain import GroundLayer
from polykiln.pipeline.cache import StageCache
from polykiln.pipeline.fingerprints import code_version, key_of
from polykiln.synth.terrain.materials import built_in_layer

# Room for those of two versions.
_CACHE_BYTES = 150_000_000


@functools.cache
def stock_layer(name: str) -> GroundLayer:
    cache, key = StageCache(user_cache_dir() / "materials", _CACHE_BYTES), key_of(code_version(), name)
    if not isinstance(layer := cache.load(key), GroundLayer):
        layer = built_in_layer(name)
        with contextlib.suppress(OSError):
            cache.store(key, layer)
    return layer
