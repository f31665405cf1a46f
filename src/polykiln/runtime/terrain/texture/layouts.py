"""The shape of the pages, and what the shaders share. At depth D the root tile has 2 ** D pages a side."""

import math
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.material import TILE_BORDER, TILE_SIDE
from polykiln.core.terrain import MOST_LAYERS, ROOT_BITS, Grid
from polykiln.gpu.programs import Part
from polykiln.gpu.structs import Struct
from polykiln.runtime.terrain.rules import RULE_SHADERS
from polykiln.synth.wang.lookup import WANG_SHADERS

SHADERS = Path(__file__).parent / "shaders"
PAGE_BITS, PAGE_BORDER = TILE_SIDE.bit_length() - 1, TILE_BORDER
SLOT_SIDE = TILE_SIDE + 2 * PAGE_BORDER
# Colour and roughness; then the normal, occlusion and relief.
PAGE_SHAPE = 2, SLOT_SIDE, SLOT_SIDE, 4
PAGE_BYTES = math.prod(PAGE_SHAPE)
PAGE_WORDS = PAGE_BYTES // 4
# A page's key holds its depth, its row and its column. The last two have this many bits, so it is the greatest depth.
KEY_BITS = 21
KEY_MASK = (1 << KEY_BITS) - 1
# Feedback states a depth in so many parts.
DEPTH_PARTS = 32
# Of the table: the column and the depth; the row; and the slot, above a byte of its hold.
ENTRY_WORDS = 3
MOST_CANOPIES, MACRO_OCTAVES = 16, 8
NO_LAYER = MOST_LAYERS
_FINEST_TEXEL = 0.004

GROUND_LAYER = Struct(
    "GroundLayer",
    bounds="vec4f",  # outside these heights and these slopes, its rule gives nothing
    color="vec3f",  # its mean
    mean_height="f32",
    **dict.fromkeys(("size", "relief", "roughness", "softness"), "f32"),
    **dict.fromkeys(("color_image", "shape_image", "lattice", "rule", "is_bedrock", "is_regular"), "u32"),
    arrangement="u32",  # of its Wang tiles, if any. Its size and its lattice are then one tile's
)
CANOPY = Struct("Canopy", color="vec3f", rule="u32", lattice="u32", spacing="f32", distance="f32", clearance="f32")
PALETTE = Struct(
    "Palette",
    **dict.fromkeys(("layer_count", "canopy_count", "earth_layer", "steep_layer"), "u32"),
    macros=("vec4u", MACRO_OCTAVES),  # each octave's lattice, and its cells' size as a float
    layers=(GROUND_LAYER, MOST_LAYERS),
    canopies=(CANOPY, MOST_CANOPIES),
)
PAGING = Struct(
    "GroundPaging",
    **dict.fromkeys(("first_entry", "entry_mask", "columns"), "u32"),
    finest="f32",
    bias="f32",  # the logarithm of the coarsening
    relief_range="f32",  # to either side of zero
    relief_slope="f32",  # the width of the texels that vertices read, for each metre of distance
    tessellated_reach="f32",
    parallax_reach="f32",
)
_CONSTANTS = {
    "PAGE_BITS": PAGE_BITS,
    "PAGE_BORDER": PAGE_BORDER,
    "PAGE_SLOT_SIDE": SLOT_SIDE,
    "PAGE_KEY_BITS": KEY_BITS,
    "PAGE_ENTRY_WORDS": ENTRY_WORDS,
    "DEPTH_PARTS": DEPTH_PARTS,
    "MACRO_OCTAVES": MACRO_OCTAVES,
    "NO_LAYER": NO_LAYER,
}
# All of these follow `COMMON` and `GROUND_SHADERS`.
SLOT_SHADERS: tuple[Part, ...] = (_CONSTANTS, PAGING, SHADERS / "slots.wgsl")
RELIEF_SHADERS: tuple[Part, ...] = (*SLOT_SHADERS, SHADERS / "pages.wgsl", SHADERS / "relief.wgsl")
LAYER_SHADERS: tuple[Part, ...] = (
    *RULE_SHADERS,
    *WANG_SHADERS,
    GROUND_LAYER,
    CANOPY,
    PALETTE,
    SHADERS / "layers.wgsl",
)


def finest_depth(grid: Grid) -> int:
    root_texel = math.sqrt(math.prod(grid.step_size)) * 2 ** (ROOT_BITS - PAGE_BITS)
    return min(max(round(math.log2(root_texel / _FINEST_TEXEL)), 0), KEY_BITS)


def key_of(depth: int, row: int, column: int) -> int:
    return (depth << KEY_BITS | row) << KEY_BITS | column


def places_of(keys: Array) -> tuple[Array, Array, Array]:
    """Their depths, rows and columns."""
    return keys >> 2 * KEY_BITS, keys >> KEY_BITS & KEY_MASK, keys & KEY_MASK


def boxes_of(keys: Array) -> tuple[Array, Array, Array, Array]:
    """In steps, with their borders: the least x and z, then the greatest."""
    depths, rows, columns = places_of(keys)
    sides = 1 << ROOT_BITS - depths
    borders = PAGE_BORDER * (sides >> PAGE_BITS)
    x, z = columns * sides, rows * sides
    return x - borders, z - borders, x + sides + borders, z + sides + borders


def height_levels(grid: Grid, depths: Array) -> Array:
    """The level of heights that pages are made from. Its cells are one texel wide, or wider at level 0."""
    return np.asarray(np.maximum(grid.top_level - depths, 0))
