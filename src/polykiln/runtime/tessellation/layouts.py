"""What the tessellator shares with its sources: the palette, and the runs of triangles that they lay."""

from pathlib import Path

from polykiln.gpu.structs import Struct
from polykiln.runtime.layouts import MOST_CASCADES
from polykiln.runtime.tessellation.palette import EDGE_SPREAD, PATTERN_LEVEL, PATTERN_SEGMENTS

SHADERS = Path(__file__).parent / "shaders"
# The view is eye 0, and the cascades follow.
EYES = 1 + MOST_CASCADES
# A stream is one draw for each eye. A model has one of 6 raster states, mirrored or not, and the ground has its own.
MOST_STREAMS = 13
# A triangle's marks are a bit for each eye that may show it, and then these. All but the last are counted.
IN_A_CASCADE, LAID_IN_VIEW, IS_TWO_SIDED = range(EYES, EYES + 3)
COUNTED_MARKS = IS_TWO_SIDED
RUN_LENGTH = 8

# Triangles that follow each other in one tile's pattern.
RUN = Struct(
    "Run",
    first_vertex="u32",  # of its tile
    word="u32",  # where its triangles are in `patterns`, below its stream, and a bit that flips them
    marks="vec2u",  # a byte for each triangle
)
# Of `laid`, before its runs, as shaders/laying.wgsl declares it.
LAID_HEADER_BYTES = 8 + 8 * MOST_STREAMS * COUNTED_MARKS

PALETTE_SHADERS = (
    {"PATTERN_LEVEL": PATTERN_LEVEL, "PATTERN_SEGMENTS": PATTERN_SEGMENTS, "EDGE_SPREAD": EDGE_SPREAD},
    SHADERS / "palette.wgsl",
)
_CONSTANTS = {
    "EYES": EYES,
    "MOST_STREAMS": MOST_STREAMS,
    "IN_A_CASCADE": IN_A_CASCADE,
    "LAID_IN_VIEW": LAID_IN_VIEW,
    "IS_TWO_SIDED": IS_TWO_SIDED,
    "COUNTED_MARKS": COUNTED_MARKS,
    "RUN_LENGTH": RUN_LENGTH,
}
LAYING_SHADERS = (*PALETTE_SHADERS, _CONSTANTS, RUN, SHADERS / "laying.wgsl")
