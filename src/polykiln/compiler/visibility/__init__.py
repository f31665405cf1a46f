"""Removes the surfaces that nobody can see from outside."""

from polykiln.compiler.visibility.stage import Trimmed, keep_faces, visible_faces

__all__ = ["Trimmed", "keep_faces", "visible_faces"]
