"""A kind of page, as the GPU holds it."""

from typing import Any, Protocol

from polykiln.core.arrays import F32_1D
from polykiln.gpu.timers import Commands
from polykiln.runtime.streaming.arrivals import Arrivals
from polykiln.runtime.streaming.residency import Residency
from polykiln.runtime.streaming.staging import Staging
from polykiln.runtime.streaming.stock import Stock


class Store(Protocol):
    """A `frame` is its number, or None where all that it needs is to be asked for at once."""

    name: str
    stock: Stock
    wanted: Any  # a buffer that begins with each page's urgency
    frames_to_ask: int  # for all that one view needs

    def staging(self, residency: Residency) -> Staging: ...

    def show(self, arrivals: Arrivals, coarsening: float) -> None:
        """Tells the shaders which pages to use, and where they are."""

    def ask(self, commands: Commands, frame: int | None) -> None:
        """Fills `wanted` after the frame's passes, unless they have."""

    def urgency(self, asked: F32_1D, frame: int | None) -> F32_1D:
        """Given what one more frame left in `wanted`."""
