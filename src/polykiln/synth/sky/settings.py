"""What decides it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sky:
    seed: int = 0
