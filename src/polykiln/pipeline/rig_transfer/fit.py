"""What the report says of how the proxy was fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from polykiln.core.arrays import F64_2D


@dataclass(frozen=True)
class Fit:
    roots_from_proxy: F64_2D  # from the proxy's file to the sculpt's
    pose: str
    # In diagonals:
    offset: float
    residual: float
    # Of the surface:
    inpainted_share: float
    rigid_share: float

    @property
    def scale(self) -> float:
        return float(f"{np.cbrt(np.linalg.det(self.roots_from_proxy[:3, :3])):.9g}")

    @property
    def axes(self) -> list[str]:
        """The sculpt's axes along which the proxy's x, y and z now lie."""
        turned = self.roots_from_proxy[:3, :3].T
        return [("-" if axis[np.abs(axis).argmax()] < 0 else "+") + "xyz"[np.abs(axis).argmax()] for axis in turned]


def describe_fit(fit: Fit, diagonal: float) -> dict[str, Any]:
    return {
        "pose": fit.pose,
        "axes": fit.axes,
        "scale": fit.scale,
        "translation": fit.roots_from_proxy[:3, 3].tolist(),
        "offset": fit.offset * diagonal,
        "residual": fit.residual * diagonal,
        "inpainted_share": fit.inpainted_share,
        "rigid_share": fit.rigid_share,
    }
