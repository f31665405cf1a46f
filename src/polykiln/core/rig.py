"""Skeletons and animation. Joints are nodes of the `Scene`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from polykiln.core.arrays import F32_1D, F32_2D, F32_3D, F64_3D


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

    @property
    def joints(self) -> set[int]:
        return {joint for skeleton in self.skeletons for joint in skeleton.joints}

    def renumbered(self, new_node: Callable[[int], int]) -> "Rig":
        return Rig(
            tuple(replace(each, joints=tuple(map(new_node, each.joints))) for each in self.skeletons),
            tuple(
                replace(clip, channels=tuple(replace(each, node=new_node(each.node)) for each in clip.channels))
                for clip in self.clips
            ),
        )


@dataclass(frozen=True)
class Moment:
    """Names a pose: a time in a clip, one morph target in full, or one of the default bends. Empty is the rest pose."""

    clip: str | None = None
    seconds: float | None = None
    morph: str | None = None
    bend: int | None = None


@dataclass(frozen=True)
class Pose:
    """Of a flattened mesh, in its own frame."""

    moment: Moment
    bones: F32_3D  # (bones, 3, 4), for the joints of the mesh's skin
    morph_weights: F32_1D
