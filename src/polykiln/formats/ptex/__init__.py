"""Ptex: a texture for each face of a cage, with no UVs. docs/ptex.md describes what is read and written."""
