"""The options that turn, crop, scale and place the model."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option
from polykiln.pipeline.values import Length


@dataclass(frozen=True, kw_only=True)
class PlacementOptions:
    up: str | None = option(
        None,
        "Placement",
        values.choice("x", "y", "z"),
        "x|y|z",
        "The axis that points up in a source that does not say: OBJ, PLY or STL. Default: y.",
    )
    unit: str | None = option(
        None,
        "Placement",
        values.choice("um", "mm", "cm", "m", "km", "in", "ft"),
        "um|mm|cm|m|km|in|ft",
        "The unit of length in a source that does not say. Default: m.",
    )
    rotate: tuple[float, float, float] | None = option(
        None,
        "Placement",
        values.ANGLES,
        "X,Y,Z",
        "Turn the model about the X, then the Y, then the Z axis, in degrees. -90,0,0 stands a Z-up model upright.",
    )
    crop: tuple[Length, ...] | None = option(
        None,
        "Placement",
        values.BOX,
        "X0,Y0,Z0,X1,Y1,Z1",
        "Keep what is inside this box, after rotating. Each is a coordinate, or from 0% to 100% of the bounds.",
    )
    height: float | None = option(
        None, "Placement", values.number(1e-9, 1e9), "H", "Scale the model to this height in metres, after cropping."
    )
    pivot: str = option(
        "source",
        "Placement",
        values.choice("source", "base", "center"),
        "source|base|center",
        "Keep the source's origin, or put it under the middle of the bounds, or at their centre. Default: source.",
    )
