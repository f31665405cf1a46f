"""Elevation files and masks, read in pieces. docs/elevation.md says what is taken from each, and what is assumed."""

from polykiln.formats.elevation.masks import open_mask
from polykiln.formats.elevation.names import ELEVATION_SUFFIXES, ENCODINGS
from polykiln.formats.elevation.reader import open_elevation

__all__ = ["ELEVATION_SUFFIXES", "ENCODINGS", "open_elevation", "open_mask"]
