"""What tables may hold. Past these, a cage is drawn by global subdivision."""

from polykiln.core.errors import PolykilnError

# The vertices that shape one face. A pole of valence n gives 2 n + 8.
MOST_RING = 1024
# A float32 coordinate near 1 has few bits left below this many halvings.
MOST_DEPTH = 20
# The least that WebGPU lets one binding hold.
MOST_WEIGHT_BYTES = 128 << 20


class TooCostly(PolykilnError):
    """The cage is sound, but its plans would pass a limit."""


def check_weight_count(count: int) -> None:
    if 4 * count > MOST_WEIGHT_BYTES:
        raise TooCostly(
            f"the cage has so many kinds of irregular face that its plans would pass {MOST_WEIGHT_BYTES >> 20} MB. "
            "Use more quads, lower valences and fewer values of sharpness."
        )
