"""Materials as OBJ, FBX and USD describe them: plain values, and a separate file for each channel."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from polykiln.core.material import CageMap, Image, Material, Texture
from polykiln.formats.ptex_names import is_ptex_name

# A "bump" may hold heights or normals. Only its pixels tell.
Slot = Literal["color", "opacity", "roughness", "metallic", "occlusion", "emissive", "normal", "bump", "displacement"]
ALPHA = 3
# The most that a 16-bit float holds.
BRIGHTEST = 65_504.0
UNPLACED = Texture(Image(""))


@dataclass(frozen=True)
class MapPlan:
    file_name: str
    beside: Path | None = None  # the file that holds the name, if that is not the model
    placement: Texture = UNPLACED  # all but its image
    uv_name: str = ""
    channel: int | None = None  # for a single value; None leaves it to the image
    gain: tuple[float, float, float] = (1.0, 1.0, 1.0)
    bias: float = 0.0  # for a single value, after the gain
    cage_map: CageMap = field(default_factory=CageMap)  # for displacement: all but its texture


@dataclass(frozen=True)
class FaceMapPlan:
    """A Ptex file, which needs no UVs."""

    file_name: str
    beside: Path | None = None
    stated: tuple[float, float] | None = None  # for displacement: a gain and a bias


@dataclass(frozen=True)
class MaterialPlan:
    plain: Material  # each value serves where its map is absent, or is not found
    maps: dict[Slot, MapPlan] = field(default_factory=dict)
    face_maps: dict[str, FaceMapPlan] = field(default_factory=dict)  # by slot


class Palette:
    """Numbers the plans that meshes use. Maps name their UV set, whose place may differ from mesh to mesh."""

    def __init__(self, warnings: list[str]) -> None:
        self.plans: list[MaterialPlan] = []
        self._warnings = warnings
        self._numbers: dict[Hashable, int] = {}

    def number(self, identity: Hashable, plan: MaterialPlan, uv_names: Sequence[str]) -> int:
        plan = with_face_maps(plan)
        if plan.maps and not uv_names:
            self._warnings.append("Textures were left out of meshes that have no UVs.")
        maps = {
            slot: replace(each, placement=replace(each.placement, uv_set=_place_of(each.uv_name, uv_names)))
            for slot, each in plan.maps.items()
            if uv_names
        }
        key = (identity, *(each.placement.uv_set for each in maps.values()))
        if key not in self._numbers:
            self._numbers[key] = len(self.plans)
            self.plans.append(replace(plan, maps=maps))
        return self._numbers[key]


def with_face_maps(plan: MaterialPlan) -> MaterialPlan:
    """Its Ptex files are set apart from its images."""
    moved = {slot: each for slot, each in plan.maps.items() if is_ptex_name(each.file_name)}
    face_maps: dict[str, FaceMapPlan] = {}
    for slot, each in moved.items():
        scale, bias = each.cage_map.scale, each.cage_map.bias
        face_maps[slot] = FaceMapPlan(each.file_name, each.beside, None if scale is None else (scale, bias or 0.0))
    maps = {slot: each for slot, each in plan.maps.items() if slot not in moved}
    return replace(plan, maps=maps, face_maps=face_maps | plan.face_maps)


def _place_of(name: str, names: Sequence[str]) -> int:
    return names.index(name) if name in names else 0


def share(value: float) -> float:
    """From 0 to 1, even for a NaN."""
    return min(float(value), 1.0) if value > 0 else 0.0


def upward_placement(texture: Texture, offset: Sequence[float], rotation: float, scale: Sequence[float]) -> Texture:
    """From a scale, an anticlockwise turn in radians and an offset, all on UVs whose v runs up the image."""
    if not all(map(math.isfinite, (*offset, rotation, *scale))):
        return texture
    moved = (offset[0] - math.sin(rotation) * scale[1], 1 - math.cos(rotation) * scale[1] - offset[1])
    return replace(texture, offset=moved, rotation=rotation, scale=(scale[0], scale[1]))
