"""`polykiln doctor`: reads an asset as it is stored, and has it examined."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.compiler.clean import clean
from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Mesh, PolyMesh
from polykiln.core.scene import Scene
from polykiln.formats.gltf.vocabulary import IMPOSTOR_KEY
from polykiln.formats.reading import read_scene
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.tangents import mikk_tangents
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.inspection.doctor.cages import CagedPart, check_cages, is_stated_cage
from polykiln.inspection.doctor.examination import examine, once_each
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.level import Level
from polykiln.inspection.doctor.matching import Reference
from polykiln.inspection.doctor.weights import SkinnedPart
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
        for stored in filter(_has_surface, split_levels(scene).values()):
            level, parts, meshes, frame = _level(stored, len(levels), frame)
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
        from polykiln.pipeline.stream.reading import survey

        return survey(path)
    return ModelFile(path).read() if is_field(path) else read_scene(path, every_level=True), []


def _names_directx(path: Path, materials: tuple[Material, ...]) -> bool:
    """glTF prescribes that green points up. Other formats leave it to the engine."""
    names = [each.normal_texture.image.name for each in materials if each.normal_texture]
    return path.suffix.lower() not in _GLTF and all(_DIRECTX_NAME.search(Path(name).name) for name in names)


def _has_surface(scene: Scene) -> bool:
    """An impostor's cards are pictures, to which no rule for a surface applies."""
    meshes = [scene.meshes[node.mesh] for node in scene.nodes if node.mesh is not None]
    return any(
        mesh.triangle_count and not (isinstance(mesh.extras, dict) and IMPOSTOR_KEY in mesh.extras) for mesh in meshes
    )


def _level(scene: Scene, number: int, frame: Frame | None) -> tuple[Level, list[SkinnedPart], list[CagedPart], Frame]:
    drawn = {node.mesh for node in scene.nodes if node.mesh is not None and scene.meshes[node.mesh].triangle_count}
    stored = {index: _finite(triangulate(scene.meshes[index])) for index in drawn}
    completed = {index: _completed(mesh, scene.materials) for index, mesh in stored.items()}

    def flattened(which: int) -> Flattened:
        meshes: list[PolyMesh] = list(scene.meshes)
        for index, versions in completed.items():
            meshes[index] = replace(as_polymesh(versions[which]), name=meshes[index].name)
        return flatten(replace(scene, meshes=tuple(meshes)), frame=frame)

    flat = flattened(0)
    nodes = [scene.nodes[part.node] for part in flat.layout.parts]
    placed = [node.mesh for node in nodes if node.mesh is not None]
    meshes = [stored[index] for index in placed]
    # The normals that a cage's file holds are not those of its limit surface, which is what gets drawn.
    is_unbaked = not any(each.normal_texture for each in scene.materials)
    normals = {at: None if is_unbaked and is_stated_cage(scene.meshes[at]) else stored[at].normals for at in drawn}
    level = Level(
        number,
        flat.mesh,
        flattened(1).mesh.tangents if flat.mesh.tangents else None,
        np.concatenate([_states(stored[index], normals[index]) for index in placed]),
        np.concatenate([_states(mesh, mesh.tangents) for mesh in meshes]),
        (*scene.materials, Material()),
        [node.name or part.mesh_name for node, part in zip(nodes, flat.layout.parts, strict=True)],
        flat.layout.frame.scene_from_working,
    )
    starts, skins = np.cumsum([0, *(len(mesh.faces) for mesh in meshes)]), []
    cages: dict[int, CagedPart] = {}
    for node, mesh, start in zip(nodes, meshes, starts, strict=False):
        faces = np.arange(start, start + len(mesh.faces), dtype=np.int32)
        if node.mesh is not None:
            cages.setdefault(node.mesh, CagedPart(scene.meshes[node.mesh], mesh, faces))
        if mesh.skin and scene.rig and node.skeleton is not None:
            names = [scene.nodes[joint].name or f"node {joint}" for joint in scene.rig.skeletons[node.skeleton].joints]
            skins.append(SkinnedPart(mesh, faces, names))
    return level, skins, list(cages.values()), flat.layout.frame


def _finite(mesh: Mesh) -> Mesh:
    """A face with a vertex that is not a number shrinks to a point, and keeps its place in the list."""
    is_finite = np.isfinite(mesh.positions).min(axis=1)
    if is_finite.all():
        return mesh
    spare = np.int32(is_finite.argmax())
    positions = np.where(is_finite[:, None], mesh.positions, np.nan_to_num(mesh.positions[spare], posinf=0, neginf=0))
    faces = np.where(is_finite[mesh.faces].all(axis=1, keepdims=True), mesh.faces, spare)
    return replace(mesh, positions=positions, faces=faces)


def _states(mesh: Mesh, attribute: Attribute | None) -> Array:
    """Per face. Readers leave zeros where only some of a mesh has the attribute."""
    if attribute is None:
        return np.zeros(len(mesh.faces), np.bool_)
    sizes = np.abs(np.nan_to_num(attribute.values[:, :3])).max(axis=1)
    states: Array = sizes[attribute.rows(mesh.faces)].max(axis=1) > 0
    return states


def _filled(mesh: Mesh, stated: Attribute | None, made: Attribute) -> Attribute:
    if stated is None:
        return made
    rows = np.where(
        _states(mesh, stated)[:, None], stated.rows(mesh.faces), made.rows(mesh.faces) + np.int32(len(stated.values))
    )
    return Attribute(np.nan_to_num(np.concatenate([stated.values, made.values]), posinf=0, neginf=0), rows)


def _completed(mesh: Mesh, materials: tuple[Material, ...]) -> tuple[Mesh, Mesh]:
    """With what an engine would add to it; and the same with MikkTSpace's tangents throughout."""
    if not _states(mesh, mesh.normals).all():
        mesh = replace(mesh, normals=_filled(mesh, mesh.normals, shading_normals(mesh)))
    maps = [materials[index].normal_texture for index in np.unique(mesh.material_ids) if 0 <= index < len(materials)]
    uv_sets = [texture.uv_set for texture in maps if texture]
    if not uv_sets:
        return (replace(mesh, tangents=None),) * 2
    if uv_sets[0] >= len(mesh.uv_sets):
        return (replace(mesh, tangents=Attribute(np.zeros((len(mesh.positions), 4), np.float32))),) * 2
    tangents = mikk_tangents(mesh, uv_sets[0])
    return replace(mesh, tangents=_filled(mesh, mesh.tangents, tangents)), replace(mesh, tangents=tangents)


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
