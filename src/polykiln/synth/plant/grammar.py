"""A species: rules that each make one part, and say which rules grow from it. docs/plants.md explains the keys."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import Array

Color = tuple[float, float, float]  # linear
Profile = tuple[float, ...]  # values at even steps, from base to tip
BARKS = ("furrowed", "plated", "scaly", "papery")
GOLDEN_ANGLE_DEG = 137.5


@dataclass(frozen=True)
class Shoot:
    """Parts of one rule, set along a parent."""

    rule: str
    count: int = 1
    spacing: float | None = None  # metres between nodes, in place of a count
    whorl: int = 1  # parts at each node
    along: tuple[float, float] = (0.0, 1.0)
    angles: Profile = (45.0,)  # from the parent's direction
    lengths: Profile = (1.0,)  # shares of the rule's own length, or else of the parent's
    turn: float = GOLDEN_ANGLE_DEG  # round the parent, from each node to the next
    spread: float = 0.0  # metres from the parent's axis, at most
    jitter: float = 0.2
    chance: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Rule:
    length: float | None = None
    shortest: float = 0.0  # a shorter part does not grow, which ends a recursion
    tropism: Profile = (0.0,)  # radians turned upwards over its length, were it level
    gnarl: float = 0.0
    grows: tuple[Shoot, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Stem(Rule):
    radius: float = 0.015  # a share of its length
    taper: Profile = (1.0, 0.1)
    flare: float = 0.0
    colors: tuple[Color, ...] = ((0.2, 0.14, 0.09),)


@dataclass(frozen=True, kw_only=True)
class Leaf(Rule):
    width: float = 0.5  # a share of its length
    outline: Profile = (0.0, 0.8, 1.0, 0.7, 0.0)
    lobes: int = 0
    roll: float = 30.0
    colors: tuple[Color, ...] = ((0.08, 0.16, 0.03),)


@dataclass(frozen=True, kw_only=True)
class Spray(Rule):
    """A cut-out polygon, which shows all that grows from another rule."""

    shows: str
    droop: float = 0.2
    roll: float = 30.0


@dataclass(frozen=True)
class Grammar:
    start: str
    rules: Mapping[str, Rule]
    bark: str = "furrowed"
    triangles: int = 9000


def profile_at(profile: Profile, shares: Array) -> Array:
    return np.asarray(np.interp(shares, np.linspace(0, 1, len(profile)), profile))


def colors_at(colors: tuple[Color, ...], shares: Array) -> Array:
    return np.stack([profile_at(channel, shares) for channel in zip(*colors, strict=True)], axis=-1)
