"""The simulation's structs. Positions are relative to a flock's first emitter."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.programs import Part
from polykiln.gpu.structs import Struct
from polykiln.synth.particles.schedule import STEPS_PER_SECOND, births_of
from polykiln.synth.particles.settings import MOST_ATTRACTORS, MOST_STOPS, Emitter

SHADERS = Path(__file__).parent / "shaders"
GROUP_SIZE = 256
MOST_LEVELS = 6
CONTACTS = 63  # the bits of a particle's state that count those that it touches
# The air's eddies change no faster than this, nor slower.
_EDDY_STEPS = 10, 3600

PARTICLE = Struct(
    "Particle",
    position="vec3f",
    age="f32",
    velocity="vec3f",  # the mean of its last move
    life="f32",  # 0 in an empty slot
    previous="vec3f",  # a step ago
    size="f32",
    **dict.fromkeys(("chance", "emitter", "state", "spare"), "u32"),
)
_ATTRACTOR = Struct("Attractor", position="vec3f", radius="f32", pull="f32", swirl="f32")
EMITTER = Struct(
    "Emitter",
    position="vec3f",
    radius="f32",
    box="vec3f",
    cone_cosine="f32",
    direction="vec3f",
    gravity="f32",
    wind="vec3f",
    drag="f32",
    **dict.fromkeys(("speed", "life", "size"), "vec2f"),
    **dict.fromkeys(("spacing", "turbulence", "eddy_size", "bounce", "friction", "streak"), "f32"),
    **dict.fromkeys(("period", "first_step", "start_step", "stop_step", "eddy_steps"), "i32"),
    **dict.fromkeys(("key", "first_slot", "end_slot", "batch", "attractor_count", "is_solid"), "u32"),
    attractors=(_ATTRACTOR, MOST_ATTRACTORS),
    stop_counts="vec4u",  # of colour, growth, opacity and glow
    colors=("vec4f", MOST_STOPS),
    curves=("vec4f", MOST_STOPS),  # the last three of those, in y, z and w
)
LEVEL = Struct("GroundLevel", corner="vec2f", spacing="vec2f", first="u32", greatest_rise="f32", spare="vec2u")
FLOCK = Struct(
    "Flock",
    **dict.fromkeys(("slots", "level_count", "cell_count"), "u32"),
    cell_size="f32",
    cell_strides="vec3u",
    move_seconds="f32",
    floor="vec4f",  # its least X and Z, and its most
    floor_height="f32",
    sea_level="f32",
    life_steps="i32",
    generation_steps="i32",
    levels=(LEVEL, MOST_LEVELS),
)
_CONSTANTS = {"STEP_SECONDS": 1 / STEPS_PER_SECOND, "CONTACTS": CONTACTS}
PARTICLE_SHADERS: tuple[Part, ...] = (PARTICLE, _ATTRACTOR, EMITTER, _CONSTANTS, SHADERS / "ageing.wgsl")


def emitter_rows(emitters: Sequence[Emitter]) -> Array:
    rows, slots = EMITTER.zeros(len(emitters)), 0
    for row, emitter in zip(rows, emitters, strict=True):
        for name in "radius box gravity wind drag speed life size turbulence eddy_size bounce friction streak".split():  # noqa: SIM905
            row[name] = getattr(emitter, name)
        births = births_of(emitter)
        for name in ("batch", "spacing", "period", "first_step", "start_step", "stop_step"):
            row[name] = getattr(births, name)
        row["first_slot"], row["end_slot"] = slots, (slots := slots + births.slots)
        row["position"] = position = np.subtract(emitter.position, emitters[0].position)
        row["direction"] = np.divide(emitter.direction, math.hypot(*emitter.direction))
        row["cone_cosine"] = math.cos(math.radians(emitter.cone) / 2)
        turnover = emitter.eddy_size / max(emitter.turbulence, 1e-9)
        row["eddy_steps"] = np.clip(2 * turnover * STEPS_PER_SECOND, *_EDDY_STEPS)
        row["key"], row["is_solid"], row["attractor_count"] = emitter.seed, emitter.solid, len(emitter.attractors)
        for number, each in enumerate(emitter.attractors):
            row["attractors"][number] = position + each.offset, each.radius, each.pull, each.swirl
        curves = emitter.growth, emitter.opacity, emitter.glow
        row["stop_counts"] = len(emitter.color), *map(len, curves)
        row["colors"][: len(emitter.color), :3] = emitter.color
        for column, curve in enumerate(curves, 1):
            row["curves"][: len(curve), column] = curve
    return rows
