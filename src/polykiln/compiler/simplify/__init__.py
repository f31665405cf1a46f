"""Fewer triangles: quadric edge collapses, then a fit to the source."""

from polykiln.compiler.simplify.levels import reduce_keeping_uvs
from polykiln.compiler.simplify.stage import simplify

__all__ = ["reduce_keeping_uvs", "simplify"]
