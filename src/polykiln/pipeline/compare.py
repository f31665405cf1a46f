"""`polykiln compare`: two models, where their files or a build placed them, measured against each other."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.compiler.clean import clean
from polykiln.measure.compare import compare_models
from polykiln.measure.motion import MotionError, describe_motion, distances_in_motion, points_in_motion, summarize
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.flatten import Flattened, Frame, flatten
from polykiln.pipeline.inputs import ModelFile, blaming
from polykiln.pipeline.lengths import in_units
from polykiln.pipeline.motion.bones import moves
from polykiln.pipeline.motion.poses import Poser, choose_moments, clip_labels
from polykiln.pipeline.names import listed
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import publish
from polykiln.pipeline.pages.named import check_page
from polykiln.pipeline.ptex import in_atlases
from polykiln.pipeline.set_aside import set_aside
from polykiln.pipeline.viewing.sources import as_built

_BASE_ALONE = "Its base was measured without its displacement. Expand it first, with convert --subdivide 3."


def compare(first: Path, second: Path, observer: Observer, page: Path | None = None) -> dict[str, Any]:
    warnings: list[str] = []
    moving: list[Flattened] = []

    def load(path: Path, other: Path, frame: Frame | None) -> Flattened:
        _, up, unit, placed = as_built(path, other, warnings)
        with blaming(path):
            scene, _ = set_aside(in_atlases(ModelFile(path).read(up=up, unit=unit)))  # collision meshes are not drawn
            flat = flatten(scene, rotation=placed, frame=frame)
            if moves(scene):
                moving.append(flatten(scene, rotation=placed, frame=flat.layout.frame, keeps_motion=True))
            cleaned = clean(flat.mesh, flat.materials, crease_angle_deg=scene.crease_angle_deg)
        warnings.extend(f"{path}: {warning}" for warning in (*scene.warnings, *cleaned.warnings))
        if any(material.displacements for material in scene.materials):
            warnings.append(f"{path}: {_BASE_ALONE}")
        return replace(flat, mesh=cleaned.mesh)

    for path in (first, second):
        ModelFile(path).check()
    if page:
        check_page(page, [first, second])
    ensure_kernels(observer, [ModelFile(first), ModelFile(second)])
    with observer.task("read"):
        a = load(first, second, None)
        b = load(second, first, a.layout.frame)
    with observer.task("compare"), blaming(f"{first} and {second}"):
        measured = compare_models(a.mesh, a.materials, b.mesh, b.materials)
        in_motion = _error_in_motion(moving[0], moving[1], warnings) if len(moving) == 2 else None
    if len(moving) == 1:
        warnings.append("Only one of the models has a rig or morph targets, so they were compared at rest.")
    diagonal = a.layout.frame.diagonal
    result = {
        "triangles": [len(a.mesh.faces), len(b.mesh.faces)],
        "diagonal": diagonal,
        "surface_distance": in_units(measured.distance, diagonal),
        "normal_angle_deg": measured.normal_angle_deg,
        "silhouette_share": measured.silhouette_share,
        "color_error": measured.color_error,
        "back_face_share": measured.back_face_share,
        "motion": in_motion and describe_motion(in_motion, diagonal),
        "warnings": warnings,
    }
    if page:
        with observer.task("page"), blaming(f"{first} and {second}"):
            html = _page((first, second), a, b, result)
        publish(page.parent, {page.name: html}, [first, second])
    return result


def _page(paths: tuple[Path, Path], a: Flattened, b: Flattened, result: dict[str, Any]) -> bytes:
    from polykiln.inspection.page.differences import comparison_page, draw_pictures
    from polykiln.inspection.page.model import Model

    pictures = draw_pictures(
        Model(a.mesh, a.materials),
        [Model(b.mesh, b.materials)],
        unit=result["diagonal"],
        usual_distance=result["surface_distance"]["percentile_99"],
    )
    first, second = (path.name if paths[0].name != paths[1].name else str(path) for path in paths)
    return comparison_page(first, second, result, pictures)


def _error_in_motion(first: Flattened, second: Flattened, warnings: list[str]) -> MotionError:
    """From each to the other, in the first's poses."""
    assert first.layout.motion and second.layout.motion
    a, b = first.layout.motion, second.layout.motion
    if len(a.rig.clips) == len(b.rig.clips) == 1:  # exporters name a lone clip as they please
        b = replace(b, rig=replace(b.rig, clips=(replace(b.rig.clips[0], name=a.rig.clips[0].name),)))
    lacking = [name for name in clip_labels(a) if name not in clip_labels(b)]
    if lacking := lacking + [name for name in a.slot_names if name not in b.slot_names]:
        warnings.append(f"B lacks these clips or morph targets, so it rests while A plays them: {listed(lacking)}.")
    moments = choose_moments(first.layout, first.mesh)
    poses_a, poses_b = Poser(first.layout).poses(moments), Poser(replace(second.layout, motion=b)).poses(moments)
    outward = distances_in_motion(points_in_motion(first.mesh, poses_a), second.mesh, poses_b)
    inward = distances_in_motion(points_in_motion(second.mesh, poses_b), first.mesh, poses_a)
    return summarize(np.hstack([outward, inward]), poses_a)
