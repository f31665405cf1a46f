"""A kind of page, as the GPU holds it."""

from typing import Any, Protocol

from polykiln.core.arrays import F32_1D
from polykiln.runtime.streaming.arrivals import Arrivals
from polykiln.runtime.streaming.residency import Residency
from polykiln.runtime.streaming.staging import Staging
from polykiln.runtime.streaming.stock import Stock


class Store(Protocol):
    stock: Stock
    wanted: Any  # a buffer that begins with each page's urgency

    def staging(self, residency: Residency) -> Staging: ...

    def show(self, arrivals: Arrivals) -> None:
        """Tells the shaders which pages to use, and where they are."""

    def urgency(self, asked: F32_1D) -> F32_1D:
        """Given what one more frame left in `wanted`."""
