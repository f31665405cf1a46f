"""The page of `polykiln doctor --report`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.page.model import Model
from polykiln.inspection.page.places import doctor_page
from polykiln.pipeline.flatten import Frame
from polykiln.pipeline.output import publish


def write_doctor_page(
    page: Path,
    report: Mapping[str, Any],
    findings: Sequence[Finding],
    levels: Sequence[Mesh],
    materials: Sequence[Material],
    frame: Frame,
) -> None:
    examined = Path(report["file"])
    models = [Model(mesh, materials) for mesh in levels]
    html = doctor_page(examined.name, report, models, findings, frame.working_from_scene)
    publish(page.parent, {page.name: html}, [examined])
