"""A rule, as words in the `indices` pool."""

from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.terrain import Grid, Rule
from polykiln.gpu.programs import Part
from polykiln.synth.noise.plane import PLANE_SPREAD
from polykiln.synth.noise.shaders import PLANE_SHADERS
from polykiln.synth.terrain import rules

_CONSTANTS = {
    "PLANE_SPREAD": PLANE_SPREAD,
    "OCTAVES": rules.OCTAVES,
    "OCTAVE_GAIN": rules.OCTAVE_GAIN,
    "FIRST_OCTAVE": rules.FIRST_OCTAVE,
    "OCTAVE_SHIFT": rules.OCTAVE_SHIFT,
    "PATCH_EDGE": rules.PATCH_EDGE,
    "NORMAL_REACH": rules.NORMAL_REACH,
}
# They follow COMMON and GROUND_SHADERS.
RULE_SHADERS: tuple[Part, ...] = (*PLANE_SHADERS, _CONSTANTS, Path(__file__).parent / "shaders" / "rules.wgsl")


def lattice_word(cell_size: float, grid: Grid) -> int:
    """As `lattice_place` reads it."""
    along_x, along_z = rules.lattices_of(cell_size, grid)
    return along_x.bits | along_z.bits << 8 | along_x.cells << 16 | along_z.cells << 24


def rule_words(rule: Rule, grid: Grid) -> Array:
    *measures, seed = rules.terms_of(rule)
    mask = 0 if rule.mask is None else 2 + 2 * rule.mask + rule.inverts_mask
    floats = np.array([*measures, rule.patch_size], np.float32).view(np.uint32)
    return np.concatenate([floats, np.array([seed, lattice_word(rule.patch_size, grid), mask], np.uint32)])
