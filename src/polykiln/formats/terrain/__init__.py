"""The `.pkterrain` file, which docs/terrain-format.md describes."""

from polykiln.formats.terrain.layout import SUFFIX
from polykiln.formats.terrain.reader import read_terrain
from polykiln.formats.terrain.writer import TerrainWriter

__all__ = ["SUFFIX", "TerrainWriter", "read_terrain"]
