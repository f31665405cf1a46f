"""What the clouds' passes share."""

from pathlib import Path

from polykiln.gpu.structs import Struct
from polykiln.synth.clouds.layer import PLANET_RADIUS

SHADERS = Path(__file__).parent / "shaders"
_LEAST_SHADE_SIDE, _MOST_SHADE_SIDE = 96, 512
# Shafts of light are soft, so one ray serves a square of so many pixels a side.
SHAFT_PIXELS = 4
# Distances are kept in half floats, in units of so many metres. The farthest stands for no end at all.
_UNIT = 1000.0
_DISTANCES = {"CLOUD_UNIT": _UNIT, "FARTHEST_CLOUD": 60_000 * _UNIT}
# What the last frame's picture is to this one's.
PAST_NONE, PAST_MOVED, PAST_SAME = range(3)

SIGHT = Struct(
    "CloudSight",
    last_clip_from_world="mat4x4f",
    shift="vec3f",  # added to a cloud's position, it gives where that was relative to the last frame's camera
    past="u32",
    corner="vec2u",  # of each square of four pixels, the one that is marched
)
_SHADE_CONSTANTS = {
    "CLOUD_SHADE_LEAST": _LEAST_SHADE_SIDE,
    "CLOUD_SHADE_MOST": _MOST_SHADE_SIDE,
    "CLOUD_SHAFT_PIXELS": SHAFT_PIXELS,
    "CLOUD_PLANET_RADIUS": PLANET_RADIUS,
}
SIGHT_SHADERS = (SIGHT, {"PAST_NONE": PAST_NONE, "PAST_SAME": PAST_SAME}, SHADERS / "sight.wgsl")
SHADE_SHADERS = (_DISTANCES, _SHADE_CONSTANTS, SHADERS / "shade_map.wgsl")


def shade_side(size: tuple[int, int]) -> int:
    """Of the map of shadows, for a picture of that size. It is a whole number of workgroups."""
    return min(max(max(size) // 16 * 8, _LEAST_SHADE_SIDE), _MOST_SHADE_SIDE)
