"""What the mesher's Python and its shaders share."""

from pathlib import Path

from polykiln.gpu.structs import Struct

SHADERS = Path(__file__).parent / "shaders"
GROUP_SIZE = 64
SLOT_BITS = 16
SLOTS = 1 << SLOT_BITS
# As shaders/table.wgsl declares it.
TABLE_BYTES = 16 + 8 * SLOTS
# Words of `counts`, which begins with the arguments of a dispatch that has a group for each patch.
PATCHES, SPLITS, BIAS = 0, 3, 4
# An urgency is the logarithm of an error over the one allowed. It has so many units to a doubling.
OCTAVE = 1 << 16
# It counts from so far before its split is made, which gives those that it forces the time to morph.
HEAD_START = OCTAVE // 2

# A generation is twice a square's depth, or one more for an edge of such a square. `at` is the middle of either, in
# halves of that square's side.
SPLIT = Struct("Split", at="vec2i", generation="u32")
LISTED = Struct("Listed", at="vec2i", generation="u32", slot="u32")
PATCH = Struct(
    "Patch",
    origin="vec2i",
    across="vec2i",  # from one vertex to the next. The other way is a quarter turn from it
    seams="vec4f",  # the progress of each side's new vertices. With none, they are left out
    progress="f32",  # of those within
    eyes="u32",  # a bit for each that may show it
)
MESHING = Struct(
    "Meshing",
    planes=("vec4f", 5),
    sharpness="f32",  # the distance from which an error of 1 is allowed
    fineness="f32",  # and from which a spacing of 1 is never halved
    aside="f32",  # out of view, each metre from its side counts as so many more of distance
    reach="vec2i",  # in squares of any depth, from the camera's to the last that may be split
    culls="u32",
    first_listed="u32",
    first_kept="u32",  # of the last frame's list
    **dict.fromkeys(("deepest", "first_rim", "rim_count", "split_room"), "u32"),
    **dict.fromkeys(("stride", "pattern", "record", "first_vertex", "stream"), "u32"),
)
# Of the shaders that choose patches.
CONSTANTS = {
    "GROUP_SIZE": GROUP_SIZE,
    "SLOT_BITS": SLOT_BITS,
    "OCTAVE": OCTAVE,
    "HEAD_START": HEAD_START,
    "PATCHES": PATCHES,
    "SPLITS": SPLITS,
    "BIAS": BIAS,
}
