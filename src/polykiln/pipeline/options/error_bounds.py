"""The kind of value that bounds the error of LOD0, or of each level."""

from collections.abc import Sequence
from itertools import pairwise

from polykiln.pipeline.values import DISTANCE, Kind, Length


def error_bounds(*, levels: int) -> Kind:
    def parse(value: object) -> tuple[Length, ...]:
        is_list = isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0
        items = value.split(",") if isinstance(value, str) else list(value) if is_list else [value]  # type: ignore[call-overload]
        if not 1 <= len(items) <= levels:
            raise ValueError(f"must be a length, or a list of up to {levels}, not a list of {len(items)}.")
        bounds = tuple(DISTANCE.parse(item.strip() if isinstance(item, str) else item) for item in items)
        if any(one.is_share == other.is_share and one.amount >= other.amount for one, other in pairwise(bounds)):
            raise ValueError("must be a list that rises from each level to the next, with points for decimals.")
        return bounds

    in_a_list = {"type": "array", "items": DISTANCE.schema, "minItems": 1, "maxItems": levels}
    return Kind(parse, {"anyOf": [*DISTANCE.schema["anyOf"], in_a_list]})
