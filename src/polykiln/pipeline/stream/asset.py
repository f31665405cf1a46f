"""`build --as stream`: one `.pkstream` file and its report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.compiler.cluster.numbering import numbered
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.warning_kinds import kind_of
from polykiln.formats.stream import SUFFIX, StreamWriter, open_stream
from polykiln.measure.backfaces import shows_back_faces
from polykiln.pipeline.build import Asset
from polykiln.pipeline.fingerprints import refuse_if_changed
from polykiln.pipeline.flatten import Frame
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.stream.climbing import climb, crew_at
from polykiln.pipeline.stream.reporting import describe_stream
from polykiln.pipeline.stream.source import prepared
from polykiln.pipeline.stream.spill import spilling
from polykiln.pipeline.transforms import transformed
from polykiln.pipeline.viewing.sources import describe_placement


def compile_stream(job: Job, stages: Stages, content_key: str, stamps: dict[Path, object], observer: Observer) -> Asset:
    with crew_at(job.options.scheduler, observer) as crew, spilling() as spill:
        source = prepared(job, stages, content_key, spill)
        refuse_if_changed(stamps)
        grid, path = source.chunks.grid, spill.folder / f"stream{SUFFIX}"
        with path.open("wb") as file:
            writer = StreamWriter(file)
            with stages.running("cluster") as progress:
                climbed = climb(source.chunks, spill, writer, crew, progress)
            with stages.running("write"):
                hierarchy, order, sources = numbered(climbed.records)
                assert climbed.outline
                materials = _sided(source.materials, climbed.outline, Frame.around(grid.box.astype(np.float64)))
                handles, names = [climbed.handles[index] for index in order], source.chunks.columns.names
                size = writer.finish(hierarchy, handles, sources, names, materials, grid.box, grid.origin)
        triangles, kept = source.chunks.triangles, sum(record.source_triangle_count for record in climbed.records)
        with stages.running("measure"):
            described = describe_stream(open_stream(path), np.concatenate(climbed.samples), grid.step)
        files = {f"{job.name}{SUFFIX}": path.read_bytes()}
    report: dict[str, Any] = {
        "files": dict.fromkeys(files, size),
        "source_triangles": triangles,
        "diagonal": source.placement.diagonal,
        "placement": describe_placement(job.options, source.placement.output_from_scene),
        "levels": [{"kind": "stream", "triangles": kept, "surface_distance": described.pop("snapping")}],
        "double_sided": any(material.double_sided for material in materials),
        "stream": {"bytes_per_triangle": size / triangles, "chunks": source.chunks.count, **described},
        "warnings": list(dict.fromkeys(source.warnings)),
    }
    had_trouble = "machine" in map(kind_of, source.warnings)
    return Asset(files, report, tuple(stages.seconds), had_trouble, tuple(source.placement.center.tolist()), None)


def _sided(materials: tuple[Material, ...], outline: Mesh, frame: Frame) -> list[Material]:
    """Those that state no sidedness are two-sided only if back faces can be seen."""
    is_open = any(each.double_sided is None for each in materials) and shows_back_faces(
        transformed(outline, frame.working_from_scene)
    )
    return [replace(each, double_sided=is_open) if each.double_sided is None else each for each in materials]
