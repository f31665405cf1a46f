"""Fits a base mesh for displacement, and bakes the heights and vectors that lead from it to the source."""

from polykiln.compiler.displace.base import fit_base
from polykiln.compiler.displace.caps import with_slits_closed
from polykiln.compiler.displace.stage import Displaced, displace

__all__ = ["Displaced", "displace", "fit_base", "with_slits_closed"]
