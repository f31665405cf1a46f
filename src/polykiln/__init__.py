"""Compile high-poly sources into engine-ready assets. Only the names in `__all__` are public."""

from typing import TYPE_CHECKING

from polykiln.core.errors import PolykilnError

if TYPE_CHECKING:
    from polykiln.pipeline.api import build

__all__ = ["PolykilnError", "build"]
__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    if name != "build":
        raise AttributeError(f"module 'polykiln' has no attribute {name!r}")
    from polykiln.pipeline.api import build

    return build
