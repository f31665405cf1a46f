"""What every kind of `polykiln synth` is given and gives back, and how its files and its report are written."""

import importlib
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from polykiln.core.version import __version__
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import check_output, publish
from polykiln.pipeline.tables import parse_tables
from polykiln.pipeline.toml_files import read_toml, take_version

RECIPE_VERSION = REPORT_VERSION = 1

Table = TypeVar("Table")


@dataclass(frozen=True)
class Job:
    source: str | None  # INPUT, as it was typed
    seed: int | None  # it overrides any recipe's
    observer: Observer


@dataclass(frozen=True)
class Baked:
    name: str  # of the report, before `.report.json`
    seed: int
    files: Mapping[str, bytes]
    figures: Mapping[str, Any]  # what was measured, for the report
    findings: Sequence[str]  # the chief of those, in sentences
    inputs: Sequence[Path] = ()  # which are never overwritten
    warnings: Sequence[str] = ()


def read_recipe(path: Path, root: type[Table]) -> Table:
    with blaming(path):
        given = read_toml(path, "recipe")
        take_version(given, "recipe", RECIPE_VERSION)
        return parse_tables(root, given, path.parent)


def name_of(path: Path, kind: str) -> str:
    """`bay.ocean.toml` and `bay.toml` both give `bay`."""
    return (path.stem[: -len(kind) - 1] if path.stem.lower().endswith(f".{kind}") else path.stem) or kind


def synthesize(kind: str, job: Job, folder: Path) -> tuple[dict[str, Any], Sequence[str]]:
    """Returns the report and the findings."""
    start = time.perf_counter()
    check_output(folder, [], [])
    baked: Baked = importlib.import_module(f"polykiln.pipeline.synth.{kind}.run").bake(job)
    report = {
        "version": REPORT_VERSION,
        "polykiln": __version__,
        "kind": kind,
        "source": job.source,
        "seed": baked.seed,
        "output": str(folder / next(iter(baked.files))),
        "files": {name: len(data) for name, data in baked.files.items()},
        **baked.figures,
        "warnings": list(baked.warnings),
        "seconds": {"total": round(time.perf_counter() - start, 3)},
    }
    text = json.dumps(report, indent=2) + "\n"
    publish(folder, {**baked.files, f"{baked.name}.report.json": text.encode()}, baked.inputs)
    return dict(json.loads(text)), baked.findings
