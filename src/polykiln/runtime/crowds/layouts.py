"""The words in `indices` that describe a crowd and its characters, and the structs of its passes."""

from pathlib import Path

from polykiln.gpu.structs import Struct
from polykiln.runtime.instancing.plans import LOOK_DRAWS

SHADERS = Path(__file__).parent / "shaders"

# An impostor's frame has this many texels a side, and serves until it would be magnified.
IMPOSTOR_SIDE = 32
IMPOSTOR_AZIMUTHS, IMPOSTOR_ELEVATIONS = 16, 9
IMPOSTOR_POSE_WORDS = IMPOSTOR_AZIMUTHS * IMPOSTOR_ELEVATIONS * IMPOSTOR_SIDE**2
# A texel holds a height, above a page of the level, above half a triangle's offset in that page.
HEIGHT_BITS, IMPOSTOR_PAGE_BITS = 12, 7
DISTANCE_BINS = 256
MOST_CLIPS = 64

# Each frame writes these for each character, then its joints. `troop` is the address of what all of its crowd share.
_CHARACTER = {"is_tessellated": 0, "seed": 1, "troop": 2, "impostor": 3, "bin": 4, "placement": 8, "joints": 20}
CHARACTER_HEADER_WORDS = _CHARACTER["joints"]
# Those shared words. A list is a count and an address.
TROOP_WORDS = {
    "sphere": 0,
    "impostor_page": 4,
    "own_skin": 5,
    "decals_each": 6,
    "tints": 7,
    "skins": 9,
    "decals": 11,
    "spots": 13,
    "end": 15,
}
# A joint, then the matrix from a decal's box to the bind pose.
SPOT_WORDS = 13

CHARACTER_CONSTANTS: dict[str, int] = {
    "IMPOSTOR_SIDE": IMPOSTOR_SIDE,
    "IMPOSTOR_AZIMUTHS": IMPOSTOR_AZIMUTHS,
    "IMPOSTOR_ELEVATIONS": IMPOSTOR_ELEVATIONS,
    "IMPOSTOR_POSE_WORDS": IMPOSTOR_POSE_WORDS,
    "HEIGHT_BITS": HEIGHT_BITS,
    "IMPOSTOR_PAGE_BITS": IMPOSTOR_PAGE_BITS,
    "DISTANCE_BINS": DISTANCE_BINS,
    "SPOT_WORDS": SPOT_WORDS,
    # What each of a character's random numbers decides.
    **LOOK_DRAWS,
    "DRAW_DECALS": 20,
}
CHARACTER_CONSTANTS |= {f"CHARACTER_{name.upper()}": at for name, at in _CHARACTER.items()}
CHARACTER_CONSTANTS |= {f"TROOP_{name.upper()}": at for name, at in TROOP_WORDS.items()}

CLIP = Struct(
    "Clip",
    **dict.fromkeys(("first_pose", "steps", "first_impostor", "impostor_steps"), "u32"),
    rate="vec4f",  # laps a second, in x
)
TROOP = Struct(
    "Troop",
    **dict.fromkeys(("herd", "address", "joint_count", "clip_count", "part_count"), "u32"),
    **dict.fromkeys(("most_near", "fully_tessellated", "full_rate"), "u32"),
    near_distance="f32",
    clips=(CLIP, MOST_CLIPS),
)
# A piece of a character that the tessellator draws in someone's place.
UNDERSTUDY = Struct(
    "Understudy",
    **dict.fromkeys(("record", "instance", "stream", "first_joint", "joint_count", "first_float"), "u32"),
    mirror="f32",  # -1 where its skin mirrors it
    scale="f32",  # the most by which its skin lengthens it
    skin_scale="f32",
)
