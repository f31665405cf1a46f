"""What a check reports."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from polykiln.core.arrays import F32_2D, I32_1D

Stage = Literal["source", "export", "bake", "compression"]


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where a fault is worst. What does not apply is None."""

    level: int = 0
    part: str | None = None
    material: str | None = None
    image: str | None = None
    position: tuple[float, float, float] | None = None  # where the file places it, in the scene's units
    uv: tuple[float, float] | None = None  # v runs down the image, as in glTF
    texel: tuple[int, int] | None = None  # column and row of `image`, from its top left


@dataclass(frozen=True, kw_only=True, eq=False)
class Finding:
    code: str  # stable, such as "green-flipped"
    fault: str  # in plain words, with its measured size
    size: float  # that size, in `unit`
    unit: str
    place: Place
    stage: Stage  # the likeliest
    fix: str
    # For pictures, both on the mesh of `place.level`: the faces involved, and a sample of points in that mesh's frame.
    faces: I32_1D = field(default_factory=lambda: np.zeros(0, np.int32))
    points: F32_2D = field(default_factory=lambda: np.zeros((0, 3), np.float32))

    def described(self) -> dict[str, Any]:
        """As `--json` prints it."""
        place = {name: list(value) if isinstance(value, tuple) else value for name, value in vars(self.place).items()}
        return {
            "code": self.code,
            "fault": self.fault,
            "size": self.size,
            "unit": self.unit,
            "where": place | {"triangles": len(self.faces)},
            "stage": self.stage,
            "fix": self.fix,
        }
