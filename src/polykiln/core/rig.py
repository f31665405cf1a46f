"""Skeletons and animation. Joints are nodes of the `Scene`."""

from dataclasses import dataclass
from typing import Literal

from polykiln.core.arrays import F32_1D, F32_2D, F64_3D


@dataclass(frozen=True)
class Skeleton:
    name: str
    joints: tuple[int, ...]
    joint_from_bind: F64_3D  # the inverse bind matrices


@dataclass(frozen=True)
class Channel:
    node: int
    target: Literal["translation", "rotation", "scale", "weights"]
    seconds: F32_1D
    values: F32_2D  # a row per key; three (in-tangent, value, out-tangent) when cubic
    interpolation: Literal["step", "linear", "cubic"] = "linear"


@dataclass(frozen=True)
class Clip:
    name: str
    channels: tuple[Channel, ...]


@dataclass(frozen=True)
class Rig:
    skeletons: tuple[Skeleton, ...] = ()
    clips: tuple[Clip, ...] = ()
