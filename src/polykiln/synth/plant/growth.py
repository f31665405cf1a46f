"""Applies a grammar, a generation at a time. Shoots are placed after Weber and Penn 1995."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.geometry.sampling import unit_rows
from polykiln.synth.plant.grammar import Grammar, Rule, Shoot, Stem, profile_at

MOST_PARTS, MOST_GENERATIONS, MOST_METRES = 50_000, 16, 150
SEGMENTS = 16
_X, _Y, _Z = np.eye(3)
# A plant's first part starts this share of its length underground, so that it can stand on a slope.
_SUNK = 0.025
# Its points crowd towards the ground, where it flares and is seen from near.
_EVEN_KNOTS = np.linspace(0, 1, SEGMENTS + 1)
_ROOT_KNOTS = _EVEN_KNOTS**1.7
_FLARE_HEIGHT, _THICKEST_SHARE = 0.035, 0.85
_LENGTH_SPREAD = 0.12
# What a jitter of 1 turns a shoot by, at most.
_JITTER_DEG = 60.0


class _Buds(NamedTuple):
    origins: Array
    directions: Array
    lengths: Array
    most_radii: Array


@dataclass(frozen=True, eq=False)
class Parts:
    """All that one rule made in one generation, each as a curve."""

    name: str
    rule: Rule
    knots: Array  # (points,): how far along each point is, from 0 to 1
    points: Array  # (parts, points, 3)
    tangents: Array
    sides: Array  # across each part: level at its base, and carried along it without a twist
    radii: Array  # (parts, points). Zero but for stems
    lengths: Array
    draws: Array  # (parts, 4), from -1 to 1: for whatever else should differ between parts

    def __len__(self) -> int:
        return len(self.lengths)


def grow(grammar: Grammar, start: str, random: np.random.Generator, *, is_flat: bool = False) -> list[Parts]:
    """Up along Y. If `is_flat`, it is to be seen along Z, and parts turn their faces that way in place of upwards."""
    length = (grammar.rules[start].length or 1.0) * (1 if is_flat else 1 + _LENGTH_SPREAD * random.uniform(-1, 1))
    origin = -_Y * length * (0 if is_flat else _SUNK)
    waiting = {start: [_Buds(origin[None], _Y[None], np.array([length]), np.array([np.inf]))]}
    grown: list[Parts] = []
    room = MOST_PARTS - 1
    for generation in range(MOST_GENERATIONS):
        following = defaultdict(list)
        for name, batches in waiting.items():
            buds = _Buds(*map(np.concatenate, zip(*batches, strict=True)))
            knots = _EVEN_KNOTS if generation or is_flat else _ROOT_KNOTS
            grown.append(parts := _parts(name, grammar.rules[name], buds, knots, _Z if is_flat else _Y, random))
            if np.abs(parts.points).max() > MOST_METRES:
                raise PolykilnError(f"{name} reaches further than {MOST_METRES} m. Lengths are in metres: shorten it.")
            for shoot in parts.rule.grows:
                nodes = _node_counts(parts, shoot, random)
                if (room := room - nodes.sum() * shoot.whorl) < 0:
                    raise PolykilnError(
                        f"it grows past {MOST_PARTS:,} parts, where {name} grows {shoot.rule}. "
                        "Lower a count, or put small parts in a spray."
                    )
                made = _buds(parts, shoot, grammar.rules[shoot.rule], nodes.astype(np.intp), random)
                if len(made.lengths):
                    following[shoot.rule].append(made)
        if not (waiting := following):
            return grown
    raise PolykilnError(
        f"{next(iter(waiting))} still grows after {MOST_GENERATIONS} generations. "
        "Make each shorter than the last, and give the rule a shortest length."
    )


def _parts(name: str, rule: Rule, buds: _Buds, knots: Array, pole: Array, random: np.random.Generator) -> Parts:
    count, steps = len(buds.lengths), np.diff(knots)
    tangents, sides = np.empty((2, count, len(knots), 3))
    level = np.cross(buds.directions, pole)
    headings = random.uniform(0, 2 * np.pi, (count, 1))
    anyway = _X * np.cos(headings) + _Z * np.sin(headings)
    tangent, side = buds.directions, np.where(np.linalg.norm(level, axis=1, keepdims=True) > 1e-6, level, anyway)
    pulls = np.append(profile_at(rule.tropism, knots[:-1]) * steps, 0)
    wander = random.standard_normal((len(knots), count, 3)) * rule.gnarl * np.sqrt(np.append(steps, 0))[:, None, None]
    for point in range(len(knots)):
        side = unit_rows(side - tangent * np.vecdot(side, tangent)[:, None])
        tangents[:, point], sides[:, point] = tangent, side
        push = wander[point] + _Y * pulls[point]
        tangent = unit_rows(tangent + push - tangent * np.vecdot(push, tangent)[:, None])
    strides = (tangents[:, 1:] + tangents[:, :-1]) / 2 * steps[:, None] * buds.lengths[:, None, None]
    points = np.concatenate([buds.origins[:, None], strides], axis=1).cumsum(axis=1)
    radii = np.zeros((count, len(knots)))
    if isinstance(rule, Stem):
        shape = profile_at(rule.taper, knots) * (1 + rule.flare * np.exp(-knots / _FLARE_HEIGHT))
        radii = np.minimum(rule.radius * buds.lengths, buds.most_radii)[:, None] * shape
    return Parts(name, rule, knots, points, tangents, sides, radii, buds.lengths, random.uniform(-1, 1, (count, 4)))


def _node_counts(parents: Parts, shoot: Shoot, random: np.random.Generator) -> Array:
    if shoot.spacing is None:
        return np.full(len(parents), float(shoot.count))
    nodes: Array = parents.lengths * np.ptp(shoot.along) / shoot.spacing
    return np.asarray(np.floor(nodes + random.random(len(parents))))


def _buds(parents: Parts, shoot: Shoot, rule: Rule, nodes: Array, random: np.random.Generator) -> _Buds:
    counts = nodes * shoot.whorl
    owners = np.repeat(np.arange(len(parents)), counts)
    node, spoke = np.divmod(np.arange(len(owners)) - (counts.cumsum() - counts)[owners], shoot.whorl)
    slip, tilt, twist, stretch = random.uniform(-shoot.jitter, shoot.jitter, (4, len(owners)))
    shares = np.clip((node + 0.5 + slip) / nodes[owners], 0, 1)
    places = profile_at(shoot.along, shares)
    origins, tangents, sides, radii = values_at(
        parents, owners, places, (parents.points, parents.tangents, parents.sides, parents.radii[:, :, None])
    )
    # Every other parent starts on its other side.
    turns = node * shoot.turn + spoke * 360 / shoot.whorl + twist * _JITTER_DEG + 180 * (parents.draws[owners, 0] > 0)
    turns, angles = np.radians([turns, profile_at(shoot.angles, shares) + tilt * _JITTER_DEG])[:, :, None]
    outward = unit_rows(sides * np.cos(turns) + np.cross(tangents, sides) * np.sin(turns))
    lengths = profile_at(shoot.lengths, shares) * (1 + stretch) * (rule.length or parents.lengths[owners])
    is_kept = (random.random(len(owners)) < shoot.chance) & (lengths > max(rule.shortest, 1e-5))
    return _Buds(
        (origins + outward * shoot.spread * np.sqrt(random.random((len(owners), 1))))[is_kept],
        unit_rows(tangents * np.cos(angles) + outward * np.sin(angles))[is_kept],
        lengths[is_kept],
        np.where(radii[:, 0] > 0, _THICKEST_SHARE * radii[:, 0], np.inf)[is_kept],
    )


def values_at(parts: Parts, owners: Array, shares: Array, tables: Sequence[Array]) -> list[Array]:
    """Of each table, which has a row for each point of each part: its rows at those shares of those parts."""
    places = np.interp(shares, parts.knots, np.arange(SEGMENTS + 1))
    before = np.minimum(places.astype(np.intp), SEGMENTS - 1)
    beyond = (places - before)[..., None]
    return [table[owners, before] * (1 - beyond) + table[owners, before + 1] * beyond for table in tables]
