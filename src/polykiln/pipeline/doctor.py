"""`polykiln doctor`: reads an asset as it is stored, and has it examined."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.compiler.clean import clean
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.scene import Scene
from polykiln.formats.reading import read_scene
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.normals import shading_normals
from polykiln.inspection.doctor.cages import CagedPart, check_cages
from polykiln.inspection.doctor.examination import examine, once_each
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import Level
from polykiln.inspection.doctor.matching import Reference
from polykiln.inspection.doctor.weights import SkinnedPart
from polykiln.pipeline.doctor_levels import has_surface, level_of
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.flatten import Flattened, Frame, flatten
from polykiln.pipeline.inputs import ModelFile, blaming
from polykiln.pipeline.model_names import is_field
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.ptex import in_atlases, stripped
from polykiln.pipeline.rebake.alignment import check_alignment
from polykiln.pipeline.set_aside import set_aside
from polykiln.pipeline.stored_levels import split_levels
from polykiln.pipeline.transforms import transformed
from polykiln.pipeline.viewing.sources import as_built

_VERSION = 1
_GLTF = (".glb", ".gltf")
_FORMATS_WITH_TANGENTS = (*_GLTF, ".fbx")
# Unreal's names for normal maps, and those that state the convention.
_DIRECTX_NAME = re.compile(r"^T_.*_N([_.]|$)|(?i:directx|[-_ ]dx([-_ .]|$))")


@dataclass(frozen=True)
class Diagnosis:
    """Meshes share one frame, in which the first level has a diagonal of 1."""

    findings: tuple[Finding, ...]
    levels: tuple[Mesh, ...]  # a finding's `place.level` indexes these
    materials: tuple[Material, ...]
    source: Mesh | None
    source_materials: tuple[Material, ...]
    frame: Frame
    report: dict[str, Any]


def doctor(path: Path, source: Path | None, observer: Observer) -> Diagnosis:
    models = [ModelFile(each) for each in (path, source) if each]
    for model in models:
        model.check()
    ensure_kernels(observer, models)
    with observer.task("read"), blaming(path):
        read, damage = _read(path)
        scene = set_aside(stripped(read))[0]
        warnings, levels, skins, frame = list(scene.warnings), list[Level](), list[list[SkinnedPart]](), None
        cages = list[list[CagedPart]]()
        for stored in filter(has_surface, split_levels(scene).values()):
            level, parts, meshes, frame = level_of(stored, len(levels), frame)
            levels.append(level)
            skins.append(parts)
            cages.append(meshes)
    assert frame
    high = None
    if source:
        with observer.task("read source"):
            high = _source(source, path, levels[0].mesh, frame, warnings)
    with observer.task("examine"), blaming(path), np.errstate(all="ignore"):
        findings = damage + examine(
            levels,
            skins,
            Reference(high.mesh, high.materials) if high else None,
            holds_tangents=path.suffix.lower() in _FORMATS_WITH_TANGENTS,
            green_may_point_down=_names_directx(path, scene.materials),
        )
        findings += once_each(check_cages(levels, cages, warnings))
    report = {
        "version": _VERSION,
        "file": str(path),
        "source": source and str(source),
        "triangles": [len(level.mesh.faces) for level in levels],
        "findings": [finding.described() for finding in findings],
        "warnings": warnings,
    }
    return Diagnosis(
        tuple(findings),
        tuple(level.mesh for level in levels),
        tuple(levels[0].materials),
        high.mesh if high else None,
        high.materials if high else (),
        frame,
        report,
    )


def _read(path: Path) -> tuple[Scene, list[Finding]]:
    if path.suffix.lower() == ".pkstream":
        from polykiln.pipeline.stream.surveying import survey

        return survey(path)
    return ModelFile(path).read() if is_field(path) else read_scene(path, every_level=True), []


def _names_directx(path: Path, materials: tuple[Material, ...]) -> bool:
    """glTF prescribes that green points up. Other formats leave it to the engine."""
    names = [each.normal_texture.image.name for each in materials if each.normal_texture]
    return path.suffix.lower() not in _GLTF and all(_DIRECTX_NAME.search(Path(name).name) for name in names)


def _source(source: Path, path: Path, low: Mesh, frame: Frame, warnings: list[str]) -> Flattened:
    """In the asset's frame."""
    _, up, unit, placed = as_built(source, path, warnings)
    with blaming(source):
        scene = next(iter(split_levels(set_aside(in_atlases(ModelFile(source).read(up=up, unit=unit)))[0]).values()))
        flat = flatten(scene, rotation=placed)
        mesh = clean(flat.mesh, flat.materials, crease_angle_deg=scene.crease_angle_deg).mesh
    warnings += [f"{source}: {warning}" for warning in scene.warnings]
    with blaming(f"{source} and {path}"):
        check_alignment(mesh, build_bvh(mesh.positions, mesh.faces), flat.layout.frame, low, frame)
    mesh = transformed(mesh, frame.working_from_scene @ flat.layout.frame.scene_from_working)
    return replace(flat, mesh=mesh if mesh.normals else replace(mesh, normals=shading_normals(mesh)))
