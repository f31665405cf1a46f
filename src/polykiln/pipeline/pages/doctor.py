"""`polykiln doctor`, with or without `--report`."""

from pathlib import Path

from polykiln.pipeline.doctor import Diagnosis, doctor
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import publish
from polykiln.pipeline.pages.named import check_page


def doctor_with_page(path: Path, source: Path | None, page: Path | None, observer: Observer) -> Diagnosis:
    if page is None:
        return doctor(path, source, observer)
    from polykiln.inspection.page.model import Model
    from polykiln.inspection.page.places import doctor_page

    inputs = [each for each in (path, source) if each]
    check_page(page, inputs)
    found = doctor(path, source, observer)
    with observer.task("page"), blaming(path):
        levels = [Model(mesh, found.materials) for mesh in found.levels]
        html = doctor_page(path.name, found.report, levels, found.findings, found.frame.working_from_scene)
    publish(page.parent, {page.name: html}, inputs)
    return found
