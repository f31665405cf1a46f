"""What the passes over clusters share: constants, structs, and the shaders that read a page."""

from pathlib import Path

from polykiln.gpu.programs import Part
from polykiln.gpu.structs import Struct
from polykiln.runtime.cascades import SHADOW_SIDE
from polykiln.runtime.clusters import packing
from polykiln.runtime.crowds.layouts import CHARACTER_CONSTANTS
from polykiln.runtime.instancing.plans import PLAN, SOWING
from polykiln.runtime.layouts import MOST_CASCADES

SHADERS = Path(__file__).parent / "shaders"

GROUP_SIZE = 64
RECORD_BITS = 24
MOST_LEVELS = 16
# What an entry of a list holds at most. Roots have few triangles, and longer runs would leave threads idle.
RUN_TRIANGLES, ENTRY_PAGES = 16, 4
LISTS: tuple[str, ...] = ("page_list", "view_runs", "shadow_runs", "late_instances", "late_clusters")
LISTS += ("view_patches", "shadow_patches", "billboards")
# A cut-out's or a plant's triangle of so many pixels across is cut into square patches, each for a few threads.
LEAST_PATCHED, PATCH_SIDE, PATCH_LANES = 16, 64, 32
# An impostor is scanned in bands of so many rows, each of which as many threads share.
BAND_ROWS = 8
# The counts are each list's length in either phase, then these, then the arguments of each draw of large triangles.
_TALLIED = "records", "instances", "triangles", "meshes", "impostors", "billed", "plants"
TALLIES = {name: 2 * len(LISTS) + at for at, name in enumerate(_TALLIED)}
FIRST_DRAW = 24
# While they are counted, each has a cache line of its own, after the draws. Atomics on one line queue up.
FIRST_COUNTER, COUNTER_SPACING = 64, 64
# One for each phase of the view, then each cascade's.
DRAW_COUNT, DRAW_SPACING, LARGE_ROOM = 2 + MOST_CASCADES, 3 << 26, 1 << 16
PYRAMID_CELL, PYRAMID_LEVELS = 4, 11

CUT = Struct(
    "Cut",
    earlier_clip_from_world="mat4x4f",  # the last frame's picture, from this frame's camera
    planes=("vec4f", 5),  # unit normals that point out of the view; the last points back
    error_slope="f32",  # the error allowed a metre away, before coarsening
    coarsening="f32",
    lowest="f32",  # the height below which nothing takes a shadow
    **dict.fromkeys(("first_state", "first_record", "herd_count", "candidate_count"), "u32"),
    # Sown candidates follow the others. Their records do too, but there is room only for those that can be seen.
    **dict.fromkeys(("sown_count", "first_plant", "plant_room", "first_mouth"), "u32"),
    lists=("vec4u", len(LISTS)),  # each one's start and room
    pyramid=("vec4u", PYRAMID_LEVELS),  # each level's start and width
)
TURN = Struct("Turn", phase="u32", is_naming="u32")
PAGE_ROW = Struct("PageRow", sphere="vec4f", bounds="vec4f", error="f32")
# Its sphere holds all its pages'. It gives way to the next below its coverage.
LEVEL = Struct("Level", sphere="vec4f", first_page="u32", page_count="u32", coverage="f32")
# An impostor, as the instancer draws it: flat towards the eye, with a depth for each pixel.
BILLBOARD = Struct(
    "Billboard",
    model_from_ball="mat3x4f",
    reach="vec2f",  # of an upright cylinder that holds it in the ball: the radius, and half the height
    grid="f32",
    side="f32",  # of a frame, in texels
    widest="f32",  # a copy whose diagonal has fewer pixels is drawn so, whatever its coverage
    level="u32",  # past the last, where there is none
    **dict.fromkeys(("layer", "material_word"), "u32"),
)
# The copies of one model.
HERD = Struct(
    "Herd",
    plan=PLAN,
    sowing=SOWING,
    billboard=BILLBOARD,
    sphere="vec4f",
    diagonal="f32",
    pinned_error="f32",
    **dict.fromkeys(("pin", "first_candidate", "is_streamed", "first_character", "character_words"), "u32"),
    has_foliage="u32",
    levels=(LEVEL, MOST_LEVELS),
)
HERD_STRUCTS = LEVEL, SOWING, BILLBOARD, HERD  # they follow `PLAN`
LARGE = Struct("Large", clip="mat3x4f", record="u32", triangle="u32")

_ATTRIBUTE_BITS = {name: 1 << at for at, name in enumerate(packing.ATTRIBUTE_WORDS)}
_CONSTANTS = {
    "GROUP_SIZE": GROUP_SIZE,
    "RECORD_BITS": RECORD_BITS,
    "MOST_LEVELS": MOST_LEVELS,
    "RUN_TRIANGLES": RUN_TRIANGLES,
    "ENTRY_PAGES": ENTRY_PAGES,
    "LEAST_PATCHED": LEAST_PATCHED,
    "PATCH_SIDE": PATCH_SIDE,
    "PATCH_LANES": PATCH_LANES,
    "BAND_ROWS": BAND_ROWS,
    "DRAWS": FIRST_DRAW,
    "FIRST_COUNTER": FIRST_COUNTER,
    "COUNTER_SPACING": COUNTER_SPACING,
    "DRAW_SPACING": DRAW_SPACING,
    "LARGE_ROOM": LARGE_ROOM,
    "PYRAMID_CELL": PYRAMID_CELL,
    "PYRAMID_LEVELS": PYRAMID_LEVELS,
    "SHADOW_SIDE": SHADOW_SIDE,
    # The eyes before and after the cascades. The last only asks for pages.
    "VIEW": 0,
    "UNSEEN": 1 + MOST_CASCADES,
    # In place of a run's address, with the first of its rows of pixels.
    "IMPOSTOR_ROWS": 1 << 31,
    "HEADER_WORDS": packing.HEADER_WORDS,
    "CLUSTER_WORDS": packing.CLUSTER_WORDS,
    "TRIANGLE_WORDS": packing.TRIANGLE_WORDS,
    "VERTEX_WORDS": packing.VERTEX_WORDS,
    "INDEX_BITS": packing.INDEX_BITS,
    "BACK_BITS": packing.BACK_BITS,
    "IS_TWO_SIDED": packing.IS_TWO_SIDED,
    "IS_CUT_OUT": packing.IS_CUT_OUT,
    "IS_FOLIAGE": packing.IS_FOLIAGE,
    "MATERIAL_SHIFT": packing.MATERIAL_SHIFT,
    "TWO_WORD_ATTRIBUTES": sum(bit for name, bit in _ATTRIBUTE_BITS.items() if packing.ATTRIBUTE_WORDS[name] == 2),
}
_CONSTANTS |= {f"HAS_{name.upper()}": bit for name, bit in _ATTRIBUTE_BITS.items()}
_CONSTANTS |= {name.upper(): at for at, name in enumerate(LISTS)} | {name.upper(): at for name, at in TALLIES.items()}

CUT_PARTS: tuple[Part, ...] = (_CONSTANTS, CUT)


def shaders(*names: str) -> tuple[Part, ...]:
    return tuple(SHADERS / f"{name}.wgsl" for name in names)


def page_shaders(*, has_crowds: bool, has_cut_outs: bool, has_billboards: bool) -> tuple[Part, ...]:
    """They follow `COMMON`, and read `frame` and `indices`, which the includer declares."""
    uses = {"HAS_CROWDS": has_crowds, "HAS_CUT_OUTS": has_cut_outs, "HAS_BILLBOARDS": has_billboards}
    return *CUT_PARTS, uses, CHARACTER_CONSTANTS, *shaders("words", "pages", "billboard_names")
