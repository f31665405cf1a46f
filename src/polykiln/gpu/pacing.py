"""Sizes batches of work so that none keeps the GPU for long. Windows resets one that is busy for 2 s."""

# Far enough below any watchdog for a batch to be twenty times harder than the last, and a desktop stays usable.
_TARGET_SECONDS = 0.05
_FIRST_SIZE, _LEAST_SIZE = 1 << 16, 1 << 12
_MOST_GROWTH = 4


class Pace:
    """`size` is how much work the next batch may hold, in the caller's unit."""

    def __init__(self, largest: int) -> None:
        self.size = _FIRST_SIZE
        self._largest = largest

    def note(self, size: int, seconds: float) -> None:
        fitting = int(size * min(_TARGET_SECONDS / max(seconds, 1e-9), _MOST_GROWTH))
        if seconds <= _TARGET_SECONDS:  # a small batch that was quick says nothing against a larger one
            fitting = max(fitting, self.size)
        self.size = min(max(fitting, _LEAST_SIZE), self._largest)
