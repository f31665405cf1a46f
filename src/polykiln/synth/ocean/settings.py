"""What decides it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ocean:
    seed: int = 0
    level: float = 0.0
