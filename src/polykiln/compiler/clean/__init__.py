"""Turns a mesh as a file holds it into one that the other stages can trust."""

from polykiln.compiler.clean.stage import Cleaned, clean

__all__ = ["Cleaned", "clean"]
