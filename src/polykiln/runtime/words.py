"""Tables that follow each other in one buffer of 32-bit words."""

import numpy as np

from polykiln.core.arrays import Array

# The address of what is not there.
NOWHERE = 0xFFFFFFFF


class Words:
    def __init__(self) -> None:
        self.end = 0
        self.parts: list[Array] = []

    def add(self, rows: Array) -> int:
        """Returns where they begin."""
        self.parts.append((rows.view(np.uint32) if rows.dtype == np.float32 else rows.astype(np.uint32)).reshape(-1))
        self.end += rows.size
        return self.end - rows.size
