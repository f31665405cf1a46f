"""`polykiln synth plant`: from a species or a grammar to NAME.glb and NAME.report.json."""

import json
import os
import time
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.core.version import __version__
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import check_output, publish, spare_foreign_model
from polykiln.pipeline.plant.asset import compile_plant
from polykiln.pipeline.plant.parsing import read_grammar
from polykiln.pipeline.plant.reporting import describe_plant
from polykiln.pipeline.plant.stock import GRAMMAR_SUFFIX, grammar_path
from polykiln.synth.plant.specimen import Specimen

REPORT_VERSION = 1
DEFAULT_SPECIES = "broadleaf"


def synthesize_plant(source: str | None, folder: Path, seed: int, observer: Observer) -> dict[str, Any]:
    start, source = time.perf_counter(), DEFAULT_SPECIES if source is None else source
    path = _grammar_file(source)
    grammar, name = read_grammar(path), path.name[: -len(GRAMMAR_SUFFIX)]
    glb_name, report_name = f"{name}.glb", f"{name}.report.json"
    check_output(folder, [glb_name, report_name], [path])
    spare_foreign_model(folder / glb_name, [path])
    with blaming(source):
        with observer.task("grow"):
            specimen = Specimen(grammar, seed)
        ensure_kernels(observer, parts=["plants"])
        with observer.task("levels"):
            plant = compile_plant(specimen, name)
        with observer.task("measure"):
            described = describe_plant(plant)
    report = {
        "version": REPORT_VERSION,
        "polykiln": __version__,
        "grammar": source,
        "seed": seed,
        "output": str(folder / glb_name),
        "files": {glb_name: len(plant.glb)},
        **described,
        "seconds": {"total": round(time.perf_counter() - start, 3)},
    }
    text = json.dumps(report, indent=2) + "\n"
    publish(folder, {glb_name: plant.glb, report_name: text.encode()}, [path])
    return dict(json.loads(text))


def _grammar_file(source: str) -> Path:
    """A bare word is a species, whatever lies in the current folder."""
    if not {".", "/", "\\"} & set(source):
        return grammar_path(source)
    path = Path(os.path.expanduser(source))  # noqa: PTH111 (the method raises for a name such as ~draft)
    if not path.name[1:].lower().endswith(GRAMMAR_SUFFIX):
        raise PolykilnError(f"{source}: a grammar is called NAME{GRAMMAR_SUFFIX}. Rename it, or name a species.")
    return path
