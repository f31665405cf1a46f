"""A stream's source: read, placed, given its materials, and set down in chunks."""

import contextlib
from dataclasses import dataclass, replace
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.core.material import TEXTURE_SLOTS, Material
from polykiln.core.warning_kinds import of_kind, warning
from polykiln.formats.facets import NotTriangles, open_facets
from polykiln.pipeline.assemble import Placement, place
from polykiln.pipeline.dressing import dress
from polykiln.pipeline.inputs import ModelFile
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.options import Options
from polykiln.pipeline.parts.left_out import Selection
from polykiln.pipeline.source import prepare_source
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.stream.chunks import Chunks, chunks_of_mesh
from polykiln.pipeline.stream.direct import chunks_of_facets
from polykiln.pipeline.stream.spill import Spill

# A smaller scan is read whole, in half a gigabyte or so, and gets every repair.
LEAST_DIRECT_TRIANGLES = 4_000_000


@dataclass(frozen=True)
class Prepared:
    chunks: Chunks
    materials: tuple[Material, ...]  # with the sidedness that the source states, if any
    placement: Placement
    warnings: tuple[str, ...]


def prepared(job: Job, stages: Stages, content_key: str, spill: Spill) -> Prepared:
    return _read_in_blocks(job, stages, spill) or _read_whole(job, stages, content_key, spill)


def _read_in_blocks(job: Job, stages: Stages, spill: Spill) -> Prepared | None:
    model, options = job.model, job.options
    if not isinstance(model, ModelFile) or options.maps != () or options.crop or options.subdivide or options.without:
        return None
    with stages.running("read"):
        facets, direct = None, None
        with contextlib.suppress(OSError):  # which the ordinary reader explains
            facets = open_facets(model.path, least=LEAST_DIRECT_TRIANGLES)
        with contextlib.suppress(NotTriangles):
            direct = chunks_of_facets(facets, options, spill) if facets else None
    return direct and Prepared(direct.chunks, _overridden((Material(),), options), direct.placement, direct.warnings)


def _read_whole(job: Job, stages: Stages, content_key: str, spill: Spill) -> Prepared:
    options = job.options
    source = prepare_source(Selection(job, stages, content_key), job.name, replace(options, merge=False), stages)
    if source.layout.motion:
        raise PolykilnError("it has a rig, morphs or clips, and a stream cannot move. Add --static.")
    warnings = of_kind("dropped", source.warnings)
    if source.aside.meshes:
        warnings += (warning("dropped", "A stream holds no collision meshes, so the source's were dropped."),)
    mesh, materials = source.mesh, _overridden(source.materials, options)
    placement = place(source.layout.frame, mesh, height=options.height, pivot=options.pivot)
    del source
    if options.maps == ():
        mesh, materials = replace(mesh, uv_sets=(), tangents=None), tuple(map(_untextured, materials))
    else:
        from polykiln.pipeline.stream.texturing import textured

        done = textured(mesh, materials, options, stages)
        mesh, materials, warnings = done.mesh, done.materials, warnings + done.warnings
    with stages.running("partition"):
        return Prepared(chunks_of_mesh(mesh, materials, placement, spill), materials, placement, warnings)


def _overridden(materials: tuple[Material, ...], options: Options) -> tuple[Material, ...]:
    finished = dress.finish(materials, options, lambda: True)
    return tuple(replace(new, double_sided=old.double_sided) for new, old in zip(finished, materials, strict=True))


def _untextured(material: Material) -> Material:
    """A factor that scaled a map of lights would make the whole surface glow."""
    if material.emissive_texture:
        material = replace(material, emissive=Material.emissive)
    slots: dict[str, Any] = dict.fromkeys(TEXTURE_SLOTS)
    return replace(material, displacements=(), extensions={}, **slots)
