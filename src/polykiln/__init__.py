"""Compile high-poly sources into engine-ready assets. Only the names in `__all__` are public."""

from typing import TYPE_CHECKING

from polykiln.core.errors import PolykilnError
from polykiln.core.version import __version__ as __version__

if TYPE_CHECKING:
    from polykiln.pipeline.api import build
    from polykiln.pipeline.rebake.api import bake
    from polykiln.pipeline.synth.ocean.api import open_ocean
    from polykiln.pipeline.terrain.api import open_terrain

__all__ = ["PolykilnError", "bake", "build", "open_ocean", "open_terrain"]


def __getattr__(name: str) -> object:
    if name == "build":
        from polykiln.pipeline.api import build

        return build
    if name == "bake":
        from polykiln.pipeline.rebake.api import bake

        return bake
    if name == "open_ocean":
        from polykiln.pipeline.synth.ocean.api import open_ocean

        return open_ocean
    if name == "open_terrain":
        from polykiln.pipeline.terrain.api import open_terrain

        return open_terrain
    raise AttributeError(f"module 'polykiln' has no attribute {name!r}")
