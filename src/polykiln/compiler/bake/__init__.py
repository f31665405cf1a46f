"""Bakes a high poly's detail into the maps of a low poly."""

from polykiln.compiler.bake.detail import surface_detail
from polykiln.compiler.bake.maps import MAP_NAMES
from polykiln.compiler.bake.source import BakeSource, source_maps
from polykiln.compiler.bake.stage import Baked, bake, expect_bake

__all__ = ["MAP_NAMES", "BakeSource", "Baked", "bake", "expect_bake", "source_maps", "surface_detail"]
