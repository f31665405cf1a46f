"""What the passes that draw particles share."""

from pathlib import Path

from polykiln.gpu.programs import Part
from polykiln.gpu.structs import Struct
from polykiln.synth.particles.layouts import GROUP_SIZE, PARTICLE_SHADERS

SHADERS = Path(__file__).parent / "shaders"
TILE_SIDE = 16
# A flock's map of shade is a square of the tops of solid particles, or a cube of the veil that soft ones make.
NO_SHADE, SHADE_TOPS, SHADE_VEIL = range(3)
TOPS_SIDE, VEIL_SIDE = 512, 64
SHADE_WORDS = max(TOPS_SIDE**2, VEIL_SIDE**3)
DRAWING_CONSTANTS = {
    "GROUP_SIZE": GROUP_SIZE,
    "TILE_SIDE": TILE_SIDE,
    "SHADE_TOPS": SHADE_TOPS,
    "SHADE_VEIL": SHADE_VEIL,
    "TOPS_SIDE": TOPS_SIDE,
    "VEIL_SIDE": VEIL_SIDE,
    "VEIL_UNITS": 65536.0,  # to an optical depth of 1
}

# A flock in this frame.
PLACING = Struct(
    "Placing",
    # From the flock's space to its map of shade: texels across and down, and texels towards the sun.
    shade_from_flock="mat3x4f",
    origin="vec3f",
    step_share="f32",
    **dict.fromkeys(("slots", "first_sprite", "first_shade", "shade"), "u32"),
    spare=("vec4u", 11),  # a binding starts at a multiple of 256 bytes
)
SHOWN_SHADERS: tuple[Part, ...] = (*PARTICLE_SHADERS, PLACING, DRAWING_CONSTANTS, SHADERS / "between_steps.wgsl")
# A particle as it is seen. Its colours are halves, exposed and hazed.
SPRITE = Struct(
    "Sprite",
    middle="vec2f",  # in pixels
    streak="u32",  # from there to one end
    radius="f32",
    depth="f32",
    softness="f32",  # the depth over which it sinks into what is solid
    even="vec2u",  # its light but for the two below, and its opacity
    sky="vec2u",  # that on a sphere's top, and how much it looks like a sphere
    sun="vec2u",  # that on a sphere's sunny side, and the share of its light that is spread as a halo
)
