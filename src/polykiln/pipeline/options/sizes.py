"""Sizes in bytes, as people write them."""

import re

from polykiln.pipeline import values
from polykiln.pipeline.options.levels import MAX_LODS

_PATTERN = r"(\d+\.?\d*|\.\d+) ?(([kKmMgG])(i?))?[bB]?"
_MOST = 10**12


def _size(value: object) -> int:
    found = re.fullmatch(_PATTERN, str(value)) if len(str(value)) < 30 else None
    power = " kmg".index(found[3].lower()) if found and found[3] else 0
    size = int(round(float(found[1]) * (1024 if found[4] else 1000) ** power, 3)) if found else 0
    if not 1 <= size <= _MOST:
        raise values.refuse("a size such as 1MB, 1.5MiB, 300KB or 250000", value)
    return size


def _sizes(value: object) -> tuple[int, ...]:
    items = values.items_of(value)
    if not 1 <= len(items) <= MAX_LODS:
        raise values.refuse(f"a size, or a list of up to {MAX_LODS}", value)
    sizes = tuple(map(_size, items))
    # As in 1,500,000 or 1,5MB.
    if isinstance(value, str) and len(items) > 1 and items[0].isdigit() and len(items[0]) <= 3:
        raise values.refuse("written without commas inside a number, since they part the levels", value)
    return sizes


_ONE = {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "string", "pattern": f"^{_PATTERN}$"}]}
SIZES = values.Kind(_sizes, {"anyOf": [_ONE, {"type": "array", "items": _ONE, "minItems": 1, "maxItems": MAX_LODS}]})
