"""What decides it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Clouds:
    seed: int = 0
