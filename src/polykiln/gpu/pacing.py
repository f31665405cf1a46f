"""Sizes batches of work so that none keeps the GPU for long. Windows resets one that is busy for 2 s."""

from polykiln.gpu.protocol import MOST_INVOCATIONS

# Far enough below any watchdog for a batch to be twenty times harder than the last, and a desktop stays usable.
_TARGET_SECONDS = 0.05
_FIRST_SIZE, _LEAST_SIZE = 1 << 16, 1 << 12
_MOST_GROWTH = 4


class Pace:
    def __init__(self) -> None:
        self.invocations = _FIRST_SIZE

    def note(self, invocations: int, seconds: float) -> None:
        fitting = int(invocations * min(_TARGET_SECONDS / max(seconds, 1e-9), _MOST_GROWTH))
        # A small batch that was quick says nothing against a larger one.
        size = fitting if seconds > _TARGET_SECONDS else max(fitting, self.invocations)
        self.invocations = min(max(size, _LEAST_SIZE), MOST_INVOCATIONS)
