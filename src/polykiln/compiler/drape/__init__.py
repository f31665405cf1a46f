"""An atlas on the high poly itself: a reduced copy is unwrapped, and the source is draped over that."""

from polykiln.compiler.drape.raster import bake_vertices
from polykiln.compiler.drape.stage import Draped, drape

__all__ = ["Draped", "bake_vertices", "drape"]
