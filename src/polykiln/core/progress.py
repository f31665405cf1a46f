"""How a long stage says how far it is, without printing."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], None]
"""Takes the share done, from 0 to 1, on any thread."""


def unreported(share_done: float) -> None:
    """The `Progress` of a caller who is not watching."""
