"""What decides it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Emitter:
    seed: int = 0
