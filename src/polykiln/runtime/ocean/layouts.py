"""What the ocean's passes share: the structs of their buffers, and the folder of their shaders."""

from pathlib import Path

from polykiln.gpu.structs import Struct
from polykiln.synth.ocean.bands import BAND_COUNT, SHELF_SLOPE
from polykiln.synth.ocean.settings import MOST_WAKES
from polykiln.synth.ocean.simulation import LAYOUT
from polykiln.synth.ocean.spectrum import GRAVITY
from polykiln.synth.sky.medium import PLANET_RADIUS

SHADERS = Path(__file__).parent / "shaders"
FINEST_CELL, TILE_CELLS = 0.125, 16
# Of the triangles that many threads share. A dispatch has no more groups along an axis.
MOST_LARGES = 65_535
# The slopes that a filter loses are listed for this many widths, each twice the last.
FINEST_WIDTH, WIDTH_COUNT = 2**-8, 24
# Points on a vessel's trail, and the seconds between them.
TRAIL_NODES, NODE_SECONDS = 64, 1.0

_BAND = Struct(
    "SeaBand",
    axis="vec2f",  # from an X and a Z to the share along its tile's first axis
    origin="vec2f",  # the camera's shares
    texel="f32",
    strain="f32",
    shoaling_depth="f32",
    foam_weight="f32",
)
_WAKE = Struct(
    "SeaWake",
    low="vec2f",
    high="vec2f",
    origin="vec2f",  # of its nodes
    speed="f32",
    width="f32",
    first_age="f32",  # of its first node, which lies ahead of the bow
)
# Places and heights are relative to the camera.
SEA = Struct(
    "Sea",
    bands=(_BAND, BAND_COUNT + 1),  # the last holds no waves: it lays out gusts
    color="vec3f",
    level="f32",
    extinction="vec3f",
    significant_height="f32",
    camera_cell="vec2i",  # of the finest size
    camera_rest="vec2f",
    buried_lamps="vec2u",  # a bit for each lamp that is in a cave
    reach="f32",  # of each ring of the mesh, in its own cells
    first_ring="u32",
    last_ring="u32",
    wake_count="u32",
    flat_reach="f32",  # within which the sea is as flat as a terrain, or 0
    surf_phase="f32",
    surf_frequency="f32",
    breaking_squeeze="f32",
    whitecap_cover="f32",
    surf_foam="f32",
    lost_slopes=("f32", WIDTH_COUNT),
    wakes=(_WAKE, MOST_WAKES),
)
_CONSTANTS = {
    "SEA_FINEST_CELL": FINEST_CELL,
    "SEA_TILE_CELLS": TILE_CELLS,
    "SEA_MOST_LARGES": MOST_LARGES,
    "SEA_FINEST_WIDTH": FINEST_WIDTH,
    "SEA_WIDTH_COUNT": WIDTH_COUNT,
    "PLANET_RADIUS": 1000 * PLANET_RADIUS,
    "GRAVITY": GRAVITY,
    "SHELF_SLOPE": SHELF_SLOPE,
    "TRAIL_NODES": TRAIL_NODES,
    "NODE_SECONDS": NODE_SECONDS,
}
SEA_STRUCTS = _BAND, _WAKE, SEA, _CONSTANTS, LAYOUT
