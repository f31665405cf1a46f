"""Fewer triangles: quadric edge collapses, then a fit to the source."""

from polykiln.compiler.simplify.guide import Guide
from polykiln.compiler.simplify.levels import reduce_keeping_uvs
from polykiln.compiler.simplify.locks import LocksForbidError
from polykiln.compiler.simplify.stage import simplify, simplify_keeping_uvs

__all__ = ["Guide", "LocksForbidError", "reduce_keeping_uvs", "simplify", "simplify_keeping_uvs"]
