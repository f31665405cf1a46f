"""`polykiln compare`: two models, where their files place them, measured against each other."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from polykiln.compiler.clean import clean
from polykiln.measure.compare import compare_models
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.flatten import Flattened, Frame, flatten
from polykiln.pipeline.inputs import ModelFile, blaming
from polykiln.pipeline.observer import Observer


def compare(first: Path, second: Path, observer: Observer) -> dict[str, Any]:
    warnings: list[str] = []

    def load(path: Path, frame: Frame | None) -> Flattened:
        with blaming(path):
            scene = ModelFile(path).read()
            flat = flatten(scene, frame=frame)
            cleaned = clean(flat.mesh, flat.materials)
        warnings.extend(f"{path}: {warning}" for warning in (*scene.warnings, *cleaned.warnings))
        return replace(flat, mesh=cleaned.mesh)

    for path in (first, second):
        ModelFile(path).check()
    ensure_kernels(observer, [ModelFile(first), ModelFile(second)])
    with observer.task("read"):
        a = load(first, None)
        b = load(second, a.layout.frame)
    with observer.task("compare"), blaming(f"{first} and {second}"):
        measured = compare_models(a.mesh, a.materials, b.mesh, b.materials)
    diagonal = a.layout.frame.diagonal
    return {
        "triangles": [len(a.mesh.faces), len(b.mesh.faces)],
        "diagonal": diagonal,
        "surface_distance": {name: value * diagonal for name, value in asdict(measured.distance).items()},
        "normal_angle_deg": measured.normal_angle_deg,
        "silhouette_share": measured.silhouette_share,
        "color_error": measured.color_error,
        "back_face_share": measured.back_face_share,
        "warnings": warnings,
    }
