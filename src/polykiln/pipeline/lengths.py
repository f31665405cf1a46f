"""Stages measure in diagonals, and reports state lengths in the output's units."""

from dataclasses import asdict
from typing import Any


def in_units(lengths: Any, diagonal: float) -> dict[str, float]:
    """The fields of a dataclass that holds nothing but lengths."""
    return {name: value * diagonal for name, value in asdict(lengths).items()}
