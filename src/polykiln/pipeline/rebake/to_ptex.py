"""`bake --ptex`: onto the limit surface of a cage, which needs no UVs."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.formats.units import METRES, our_space_from
from polykiln.geometry.bvh import bounds_of
from polykiln.pipeline.flatten import Frame
from polykiln.pipeline.high_poly import HighPoly
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.lengths import in_units
from polykiln.pipeline.options import Options
from polykiln.pipeline.ptex.baking import FaceBaker, ptex_maps
from polykiln.pipeline.ptex.joining import joined_cage
from polykiln.pipeline.rebake.alignment import check_alignment
from polykiln.pipeline.rebake.reading import BakeModel
from polykiln.pipeline.source import prepare_source
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.transforms import transformed


def bake_ptex(
    high_path: Path,
    cage_path: Path,
    stem: str,
    options: Options,
    stages: Stages,
    check: Callable[[Iterable[str]], None],
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The files, and what the report says of them. `check` is asked about their names before the long work."""
    with blaming(cage_path), stages.running("read", "LOW"):
        scene = BakeModel(cage_path, "low", high_path).read()
        cage, scene_from_cage, warnings = joined_cage(scene)
        if not scene.states_units:
            scene_from_cage = our_space_from(options.up or "y", METRES[options.unit or "m"]) @ scene_from_cage
    with blaming(high_path):
        source = prepare_source(BakeModel(high_path, "high", cage_path), stem, replace(options, static=True), stages)
        high, frame = HighPoly(source, stages, options.id_by), source.layout.frame
        names = {name: f"{stem}_{name}.ptx" for name in ptex_maps(high, options.maps)}
    check(names.values())
    with blaming(cage_path):
        with stages.running("subdivide"):
            baker = FaceBaker(high, cage, scene_from_cage, options)
        own = Frame.around(frame.center + frame.diagonal * np.array(bounds_of(baker.target.positions), np.float64))
        low = transformed(baker.target, own.working_from_scene @ frame.scene_from_working)
        check_alignment(source.mesh, high.bvh, frame, low, own)
    with blaming(high_path):
        baked = baker.bake(list(names), stages)
        with stages.running("measure"):
            distance = high.distance_to(baker.target)
    return {names[name]: data for name, data in baked.files.items()}, {
        "high_triangles": len(source.mesh.faces),
        "diagonal": frame.diagonal,
        "surface_distance": in_units(distance, frame.diagonal),
        "ptex": baked.description | {"maps": names},
        "id_colors": high.for_baking.id_palette.legend if "id" in names else None,
        "warnings": [
            *(f"HIGH: {warning}" for warning in source.warnings),
            *(f"LOW: {warning}" for warning in (*scene.warnings, *warnings)),
            *baked.warnings,
        ],
    }
