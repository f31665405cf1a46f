"""What decides it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Smoke:
    seed: int = 0
