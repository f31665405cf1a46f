"""What the passes over models share: constants, structs, and the shaders that define a patch's surface."""

from pathlib import Path
from typing import get_args

from polykiln.core.material import Wrap
from polykiln.core.mesh import INFINITELY_SHARP
from polykiln.core.plans import CAP, KIND_BITS, NODE, SPLINE
from polykiln.gpu.programs import Part
from polykiln.gpu.structs import Struct
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.layouts import SHADERS as SHARED_SHADERS
from polykiln.runtime.tessellation.layouts import PALETTE_SHADERS
from polykiln.runtime.tessellation.palette import PATTERN_LEVEL
from polykiln.runtime.words import NOWHERE

SHADERS = Path(__file__).parent / "shaders"

# A depth or a level of N means 2 ** N segments along an edge.
MOST_DEPTH = 12
SPLIT_LEVEL = 2  # of the pattern that splits a tile
MOST_SPLITS = (MOST_DEPTH - PATTERN_LEVEL) // SPLIT_LEVEL
WINDOW_LEVEL = 5  # of the lattice on which errors are measured
ONE_BITS = 22  # of a point's coordinates in its patch
# Rates to choose from in a frame. Each allows half an octave more error than the last, and the last draws the base.
RATES = 24
MOST_LAYERS = 256
# Lengths are stored as logarithms in one byte.
CODES_PER_OCTAVE, CODE_OF_ONE = 4, 160
# A level grows in while its error on screen rises by this much.
MORPH_CODES = 2

SURFACES = ("displaced", "phong", "pn", "limit")
TENSIONS = (None, "compression", "stretch")
TURNS_SHIFT = 30  # in a face's row, above the place of its ring or its stencils
WRAPS = get_args(Wrap)
IS_FLIPPED, IS_HIDDEN, OWNS_FIRST_EDGE, PIECE_SHIFT = 1, 2, 4, 5

# A triangle of a base mesh. Its corners are in the order of their welded points.
PATCH = Struct(
    "Patch",
    vertices=("u32", 3),  # in its piece
    corners=("u32", 3),  # each one's owner, as 3 * patch + corner
    edges=("u32", 3),  # likewise; where it is the owner, a neighbour's, or else its own
    flags="u32",  # below the number of its piece in the mesh
    pattern="u32",  # where its own starts in `patterns`
    margins="u32",  # for each gauge, the code of how far the surface strays from the patch's corners
    gauges=("vec2u", 4),  # of each edge, then of the inside
)
# A piece as one actor shows it. Those of one mesh follow each other.
INSTANCE = Struct(
    "Instance",
    world_from_mesh="mat3x4f",
    **dict.fromkeys(("record", "stream", "piece", "first_patch", "first_root", "base_vertex", "first_shell"), "u32"),
    **dict.fromkeys(("surface", "first_layer", "layer_count", "has_own_normals", "is_fitted", "pin"), "u32"),
    has_normal_map="u32",
    is_two_sided="u32",
    # Of a cage and of its UVs: where its faces' rows are in `patterns`, and its points and supports in `vectors`.
    # Supports that are nowhere are summed each time that they are read.
    face_rows="vec2u",
    first_points="vec2u",
    first_supports="vec2u",
    scale="f32",  # the most by which lengths grow from the mesh at rest to the world
    skin_scale="f32",  # by which its skin has scaled it
    amplitude="f32",  # of its mesh's displacement
)
DISPLACEMENT = Struct(
    "Displacement",
    x_row="vec3f",  # the rows give texels from UVs
    scale="f32",
    y_row="vec3f",
    bias="f32",
    size="vec2f",
    wrap="vec2u",
    **dict.fromkeys(("uv_set", "is_nearest", "channels", "first_texel", "tension", "is_ptex"), "u32"),
)
# A patch, or a part that was split from one.
TILE = Struct(
    "Tile",
    a="vec3f",  # the patch's corners in the world
    instance="u32",
    b="vec3f",
    patch_number="u32",
    c="vec3f",
    depth="u32",
    # For each gauge, a byte for each level from 1: the first rate that does without it.
    needs="vec4u",
    origin="vec2u",
    is_inverted="u32",
    # It is diced at the rates from the first up to the second. Below them it is split, and above its parent is whole.
    rates="u32",
)
SIGHT = Struct(
    "Sight",
    planes=("vec4f", 5),  # unit normals that point out of the view
    sharpness="f32",  # how many times the error allowed is a length as long as its distance
    **dict.fromkeys(("instance_count", "root_count", "first_vertex"), "u32"),
    **dict.fromkeys(("vertex_room", "triangle_room", "tile_room"), "u32"),
)
CHOICE = Struct(
    "Choice",
    groups="vec3u",  # to dice with
    tile_count="u32",
    rate="u32",
    lowering="f32",  # the rate as levels morph by it, which is no lower
    vertex_count="u32",
)

_CONSTANTS = {
    "SPLIT_LEVEL": SPLIT_LEVEL,
    "MOST_SPLITS": MOST_SPLITS,
    "WINDOW_LEVEL": WINDOW_LEVEL,
    "ONE_BITS": ONE_BITS,
    "RATES": RATES,
    "MOST_LAYERS": MOST_LAYERS,
    "CODES_PER_OCTAVE": CODES_PER_OCTAVE,
    "CODE_OF_ONE": CODE_OF_ONE,
    "MORPH_CODES": MORPH_CODES,
    "NOWHERE": NOWHERE,
    "IS_FLIPPED": IS_FLIPPED,
    "IS_HIDDEN": IS_HIDDEN,
    "OWNS_FIRST_EDGE": OWNS_FIRST_EDGE,
    "PIECE_SHIFT": PIECE_SHIFT,
    "TURNS_SHIFT": TURNS_SHIFT,
    "KIND_BITS": KIND_BITS,
    "KIND_MASK": 2**KIND_BITS - 1,
    "KIND_NODE": NODE,
    "KIND_SPLINE": SPLINE,
    "KIND_CAP": CAP,
    "INFINITELY_SHARP": float(INFINITELY_SHARP),
}
_CONSTANTS |= {f"SURFACE_{name.upper()}": at for at, name in enumerate(SURFACES)}
_CONSTANTS |= {f"WRAP_{name.upper()}": at for at, name in enumerate(WRAPS)}

PATCH_SHADERS = (*COMMON, *PALETTE_SHADERS, _CONSTANTS, PATCH, INSTANCE, SHADERS / "patches.wgsl")
TILE_SHADERS = (TILE, SIGHT, CHOICE, SHADERS / "tiles.wgsl")


def surface_shaders(*, has_cages: bool, has_ptex: bool) -> tuple[Part, ...]:
    """Limit surfaces and Ptex are compiled out of a world that has none."""
    files = (SHADERS / f"{name}.wgsl" for name in ("surface", "displaced", "smoothed", "support", "limit"))
    ptex = [SHARED_SHADERS / "ptex.wgsl", SHADERS / "ptex_layers.wgsl"] * has_ptex or [SHADERS / "no_ptex_layers.wgsl"]
    return *PATCH_SHADERS, {"HAS_CAGES": has_cages, "HAS_PTEX": has_ptex}, DISPLACEMENT, *files, *ptex
