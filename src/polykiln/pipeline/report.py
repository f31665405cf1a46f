"""The parts of `NAME.report.json`, with lengths in the output's units."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from polykiln.formats.glb_writer import LevelSize
from polykiln.measure.motion import describe_motion
from polykiln.pipeline.assemble import Placement
from polykiln.pipeline.atlases import Page
from polykiln.pipeline.dressing.map_files import BakedAtlas
from polykiln.pipeline.lengths import in_units
from polykiln.pipeline.levels import Level
from polykiln.pipeline.motion.stages import Deformation
from polykiln.pipeline.plan import SCREEN_HEIGHT_PIXELS, VERTICAL_FIELD_OF_VIEW_DEG
from polykiln.pipeline.symmetry import Symmetry


def describe_view() -> dict[str, Any]:
    return {"height_pixels": SCREEN_HEIGHT_PIXELS, "vertical_field_of_view_deg": VERTICAL_FIELD_OF_VIEW_DEG}


def describe_symmetry(symmetry: Symmetry, placement: Placement) -> dict[str, Any]:
    return {
        "axis": symmetry.axis_name,
        "plane": float(placement.center[symmetry.axis] + symmetry.offset * placement.diagonal),
        "mean_difference": symmetry.mean_distance * placement.diagonal,
        "max_difference": symmetry.max_distance * placement.diagonal,
    }


def describe_level(
    level: Level,
    size: LevelSize,
    gpu_bytes: int,
    maps: str,
    atlases: Sequence[BakedAtlas],
    switch_distance: float,
    screen_coverage: float,
    placement: Placement,
) -> dict[str, Any]:
    return {
        "kind": level.kind,
        "triangles": size.triangles,
        "vertices": size.vertices,
        "bytes": size.bytes,
        "gpu_bytes": gpu_bytes,
        "surface_distance": in_units(level.distance, placement.diagonal),
        "missed_rays": fmean(atlas.missed_share for atlas in atlases) if atlases else None,
        "switch_distance": switch_distance * placement.diagonal,
        "screen_coverage": screen_coverage,
        "maps": maps,
        "own_maps_because": level.free_because if maps == "own" else None,
    }


def describe_deformation(deformation: Deformation | None, placement: Placement) -> dict[str, Any]:
    if deformation is None:
        return {"bones": 0, "influences": 0, "motion": None}
    motion = describe_motion(deformation.error, placement.diagonal)
    return {"bones": deformation.bones, "influences": deformation.influences, "motion": motion}


def describe_atlas(
    name: str, page: Page, atlas: BakedAtlas, loose_files: Mapping[str, str], placement: Placement
) -> dict[str, Any]:
    return {
        "name": name,
        "size": page.size,
        "charts": page.charts,
        "used_share": page.used_share,
        "texels_per_metre": page.texels_per_unit / placement.diagonal,
        "device": atlas.device,
        "maps": list(atlas.maps),
        "loose_maps": {
            name: {"file": file, "range": _range_in_output(name, atlas.ranges.get(name), placement)}
            for name, file in loose_files.items()
        },
    }


def _range_in_output(name: str, ends: Any, placement: Placement) -> Any:
    """The values that black and white stand for."""
    if ends is None:
        return None
    scale = 1 / placement.diagonal if name == "curvature" else placement.diagonal
    if name == "position":
        return (np.reshape(ends, (2, -1)) * scale + placement.center).tolist()
    return (np.array(ends) * scale).tolist()
