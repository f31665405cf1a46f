"""Where layers and plants belong. runtime/terrain/shaders/rules.wgsl gives the same shares at a point."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import F32_1D, F64_1D, F64_2D, I32_1D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.terrain import ROOT_BITS, Grid, GroundLayer, Rule
from polykiln.synth.noise.lattice import noise_key
from polykiln.synth.noise.plane import ENDLESS, PLANE_SPREAD, plane_noise

# Each octave is this much of the last. The first is such that their sum has a standard deviation of 1.
OCTAVES, OCTAVE_GAIN = 6, 0.6
FIRST_OCTAVE = 1 / math.sqrt(sum(OCTAVE_GAIN ** (2 * octave) for octave in range(OCTAVES)))
# Noise is zero at every lattice point, so no two octaves may share any.
OCTAVE_SHIFT = 0.37
# A patch fades over this spread of the noise.
PATCH_EDGE = 0.16
# A smoothstep from minus this to this is nearly the normal distribution's integral.
NORMAL_REACH = 2.2
_OPEN_END = 1e9
_LEAST_BLEND = 1e-3
_POINTS_AT_ONCE = 65_536


class Lattice(NamedTuple):
    """It has so many `cells` in every 2 ** `bits` steps, which the GPU can find exactly."""

    bits: int
    cells: int

    @staticmethod
    def of(cell_size: float, step_size: float) -> "Lattice":
        """Its cells are within 3% of that size, unless they would be larger than the map."""
        steps = max(cell_size / step_size, 1.0)
        bits = min(math.ceil(math.log2(steps)) + 4, ROOT_BITS)
        return Lattice(bits, max(round(2**bits / steps), 1))


class Terms(NamedTuple):
    """A rule as both sides reckon it."""

    lowest: float
    highest: float
    height_blend: float
    flattest_deg: float
    steepest_deg: float
    slope_blend_deg: float
    threshold: float  # of the noise, above which a patch lies
    seed: int


def terms_of(rule: Rule) -> Terms:
    flattest, steepest = rule.slopes_deg
    threshold = -_OPEN_END if rule.cover >= 1 else _OPEN_END
    if 0 < rule.cover < 1:
        threshold = -NormalDist().inv_cdf(rule.cover) * math.hypot(1, PATCH_EDGE)
    return Terms(
        max(rule.heights[0], -_OPEN_END),
        min(rule.heights[1], _OPEN_END),
        max(rule.height_blend, _LEAST_BLEND),
        flattest if flattest > 0 else -_OPEN_END,
        steepest if steepest < 90 else _OPEN_END,
        max(rule.slope_blend_deg, _LEAST_BLEND),
        threshold,
        rule.seed % 2**32,
    )


def lattices_of(cell_size: float, grid: Grid) -> tuple[Lattice, Lattice]:
    """Along X and Z."""
    return Lattice.of(cell_size, grid.step_size[0]), Lattice.of(cell_size, grid.step_size[1])


def rule_share(
    rule: Rule,
    grid: Grid,
    x: Array,
    z: Array,
    heights: Array,
    slopes_deg: Array,
    masks: Sequence[Array],
    footprint: float = 0.0,
) -> Array:
    """From 0 to 1, in the shape to which the arrays broadcast. A mask is of bytes, or of floats from 0 to 1.

    An end of a span is ragged, but never strays further than its blend. It is the mean over `footprint` metres.
    """
    cells = [
        np.maximum(np.asarray(metres, np.float64), 0) * (lattice.cells / 2**lattice.bits / step)
        for metres, lattice, step in zip((x, z), lattices_of(rule.patch_size, grid), grid.step_size, strict=True)
    ]
    spread = np.broadcast_arrays(*cells, heights, slopes_deg)
    shares = np.empty(spread[0].size, np.float32)
    columns = [np.ascontiguousarray(each, np.float64).reshape(-1) for each in spread]
    terms, blur = terms_of(rule), footprint / rule.patch_size

    def fill(span: tuple[int, int]) -> None:
        xs, zs, own_heights, slopes = (each[slice(*span)] for each in columns)
        picks, scratch = np.empty(len(xs), np.int32), np.empty((3, len(xs)))
        _fill_shares(terms, blur, xs, zs, own_heights, slopes, picks, scratch, shares[slice(*span)])

    parallel_map(fill, ranges(len(shares), _POINTS_AT_ONCE))
    if rule.mask is None:
        return shares.reshape(spread[0].shape)
    mask = np.asarray(masks[rule.mask])
    mask = mask.astype(np.float32) / (255 if mask.dtype == np.uint8 else 1)
    return np.asarray(shares.reshape(spread[0].shape) * (1 - mask if rule.inverts_mask else mask))


def layer_weights(
    layers: Sequence[GroundLayer],
    grid: Grid,
    x: Array,
    z: Array,
    heights: Array,
    slopes_deg: Array,
    masks: Sequence[Array],
    footprint: float = 0.0,
) -> Array:
    """(..., layers), summing to 1. Each takes its share of what later ones leave, and the first takes the rest."""
    slopes_deg = np.asarray(slopes_deg, np.float64)  # once, for all the rules
    left = np.ones(np.broadcast_shapes(*map(np.shape, (x, z, heights, slopes_deg))), np.float32)
    weights = np.moveaxis(np.zeros((len(layers), *left.shape), np.float32), 0, -1)
    uncovered = np.array(np.broadcast_to(heights, left.shape), np.float64)
    for number in range(len(layers) - 1, 0, -1):
        if rule := layers[number].rule:
            uncovered[left <= 0] = np.nan  # which costs no noise
            weights[..., number] = left * rule_share(rule, grid, x, z, uncovered, slopes_deg, masks, footprint)
            left -= weights[..., number]
    weights[..., 0] = left
    return weights


@inline
def _rising(share: float) -> float:
    """From 0 at -0.5 to 1 at 0.5."""
    along = min(max(share + 0.5, 0.0), 1.0)
    return along * along * (3.0 - 2.0 * along)


@inline
def _add_patch_noise(seed: int, xs: F64_1D, zs: F64_1D, count: int, blur: float, totals: F64_1D) -> float:
    """Less the octaves that are too fine for a footprint of `blur` cells. Returns the variance lost with them."""
    weight, lost = FIRST_OCTAVE, 1.0
    for octave in range(OCTAVES):
        kept = weight * min(2.0 - 3.0 * blur * (1 << octave), 1.0)
        if kept <= 0:
            break
        key = noise_key(seed, octave)
        times, shift = float(1 << octave), OCTAVE_SHIFT * (octave + 1)
        # With no branch in it, this loop is vectorised.
        for at in range(count):
            totals[at] += kept * plane_noise(key, xs[at] * times + shift, zs[at] * times + shift, ENDLESS, ENDLESS)
        weight, lost = weight * OCTAVE_GAIN, lost - kept * kept
    return max(lost, 0.0)


@inline
def _margins(terms: Terms, height: float, slope: float) -> tuple[float, float, float, float]:
    """In blends, within each end of both spans."""
    per_metre, per_degree = 1.0 / terms.height_blend, 1.0 / terms.slope_blend_deg
    above, below = (height - terms.lowest) * per_metre, (terms.highest - height) * per_metre
    return above, below, (slope - terms.flattest_deg) * per_degree, (terms.steepest_deg - slope) * per_degree


@kernel
def _fill_shares(
    terms: Terms,
    blur: float,
    xs: F64_1D,
    zs: F64_1D,
    heights: F64_1D,
    slopes: F64_1D,
    picks: I32_1D,
    scratch: F64_2D,
    shares: F32_1D,
) -> None:
    picked_xs, picked_zs, noises, count = scratch[0], scratch[1], scratch[2], 0
    for at in range(len(shares)):
        above, below, steeper, flatter = _margins(terms, heights[at], slopes[at])
        nearest = min(min(above, below), min(steeper, flatter))
        if not above > -1.0 or not steeper > -1.0 or nearest <= -1.0:
            shares[at] = 0.0
        elif nearest >= 1.0 and terms.threshold <= -_OPEN_END:
            shares[at] = 1.0
        else:
            picks[count], picked_xs[count], picked_zs[count], noises[count] = at, xs[at], zs[at], 0.0
            count += 1
    lost = _add_patch_noise(terms.seed, picked_xs, picked_zs, count, blur, noises)
    sharpness, edge = 2.0 / (1.0 + 3.0 * lost), math.sqrt(PATCH_EDGE * PATCH_EDGE + lost)
    for pick in range(count):
        at, noise = picks[pick], noises[pick] * (1.0 / PLANE_SPREAD)
        above, below, steeper, flatter = _margins(terms, heights[at], slopes[at])
        # A span moves whole, so that two which share an end and a seed leave no gap. In the heart of a patch it
        # moves to higher and flatter ground.
        shift = 0.75 * min(max(noise * (1.0 / NORMAL_REACH), -1.0), 1.0)
        spans = _rising(sharpness * (above - shift)) * _rising(sharpness * (below + shift))
        spans *= _rising(sharpness * (steeper + shift)) * _rising(sharpness * (flatter - shift))
        shares[at] = spans * _rising((noise - terms.threshold) * (0.5 / (NORMAL_REACH * edge)))
