"""The values of `--collision`."""

import re

from polykiln.pipeline.values import Kind, did_you_mean

# Beyond 64 hulls, a mesh is the cheaper shape.
_PATTERN = "^(box|hull|mesh|convex:([1-9]|[1-5][0-9]|6[0-4]))$"


def _parse(value: object) -> str:
    if isinstance(value, str) and re.fullmatch(_PATTERN, value):
        return value
    hint = did_you_mean(str(value), ("box", "hull", "mesh", "convex:8"))
    raise ValueError(f"must be box, hull, mesh, or convex:N with N from 1 to 64, not {value!r:.60}.{hint}")


COLLISION = Kind(_parse, {"type": "string", "pattern": _PATTERN})
