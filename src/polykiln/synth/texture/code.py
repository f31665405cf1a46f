"""The layout of a texture's program. It lives in memory only.

Two words, its length and whether it wraps, are followed by steps. A step's first word is its head: four bits each
of its kind and of four arguments, then a count. A source sets the value, its spread and the opacity. The spread
is how far the value strays within the pixel. The ramps that follow turn those into ink, and lay that on a target.

| Kind | Arguments | Count | Then |
|---|---|---|---|
| PATTERN | Mask, its inversion, pattern, target | Octaves | `PatternWords` |
| RECALL | Mask, its inversion, field or `NOTHING` | | |
| RAMP | Target, blend, the shape of the spread | Segments | The first ink, then their starts, slopes and rises |
| PLANE | Channel of the ink, or `NOTHING` for the value | An image's plane | Its repeats and its warp |
| INK | Target, blend | | |

Only the CPU runs the last two.
"""

from typing import NamedTuple

PATTERN, RECALL, RAMP, PLANE, INK = range(5)
PERLIN, RIDGED, BILLOWY, WORLEY, EDGES, CELLS, STRIPES, SAW = range(8)
# The first layer of a name REPLACEs what its field held.
MIX, ADD, MULTIPLY, MIN, MAX, REPLACE = range(6)
# How values lie within their spread. A FOLDED box turns back at 0 and 1, as a distance does.
TRIANGLE, BOX, FOLDED = range(3)
# A shader keeps the fields in one vector. They are the first targets.
FIELDS = 4
OPACITY, HEIGHT, ROUGHNESS, WARP_U, WARP_V, COLOR = range(FIELDS, FIELDS + 6)
NOTHING = 15
HEADER_WORDS, COUNT_SHIFT = 2, 20

BARE_COLOR, BARE_HEIGHT, BARE_ROUGHNESS = 0.5, 0.5, 0.8
# Three standard deviations of Perlin's noise reach from 0.5 to each end. Folded, it reaches 1 as seldom.
PERLIN_SCALE = 2 / 3
# The share of a saw's tooth that rises, as early wood takes of a year's ring.
SAW_PEAK = 0.85
# In cells. A border between two of them is never sharper, so that rounding cannot flip a texel.
SHARPEST_BORDER = 1 / 256
# Half way across, the spread then has the variance of the two values.
BORDER_SPREAD = 4 * 3**0.5
# The smallest spread, which spares a division by 0.
LEAST_SPREAD = 1e-9


class PatternWords(NamedTuple):
    seed: int
    cells_u: int
    cells_v: int
    warp_u: float
    warp_v: float
    jitter: float
    gain: float
    weight: float  # of the first octave
    mean: float
    spread: float  # of an octave that has faded away
    fineness: float  # the first octave is gone from a pixel whose width is the inverse of this


PATTERN_WORDS = 1 + len(PatternWords._fields)
PLANE_WORDS = 5
