"""One bake, from checking the output folder to writing the report. A mistyped path imports no stage."""

import contextlib
import json
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import using_threads
from polykiln.core.version import __version__
from polykiln.formats.ptex_names import is_ptex_name, split_name
from polykiln.pipeline.inputs import ModelFile
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import check_output, publish, spare_foreign_model
from polykiln.pipeline.rebake.options import BakeOptions
from polykiln.pipeline.stages import Memory, Stages

REPORT_VERSION = 1


def _is_own_bake(path: Path, low: Path) -> bool:
    """LOW wears the .ptx files that were baked beside it, but they are nobody's source."""
    if path == low or not is_ptex_name(path.name):
        return False
    from polykiln.formats.ptex.cages import is_ours
    from polykiln.formats.ptex.decoding import decode_ptex

    with contextlib.suppress(OSError, PolykilnError):
        return is_ours(decode_ptex(path.read_bytes()).metadata)
    return False


def run_bake(high: Path, low: Path, folder: Path, options: BakeOptions, observer: Observer) -> dict[str, Any]:
    start = time.perf_counter()
    models = ModelFile(high), ModelFile(low)
    for model in models:
        model.check()
    inputs = [path for model in models for path in model.files() if model.path == high or not _is_own_bake(path, low)]
    stem = split_name(low)[0] if is_ptex_name(low.name) else low.stem
    glb_name, report_name = f"{low.stem}.glb", f"{stem}.report.json"
    check_output(folder, [report_name] if options.ptex else [glb_name, report_name], inputs)
    if not options.ptex:
        spare_foreign_model(folder / glb_name, inputs)

    def check(names: Iterable[str]) -> None:
        check_output(folder, names, inputs)

    from polykiln.pipeline.first_run import ensure_kernels
    from polykiln.pipeline.rebake.asset import bake_asset

    stages = Stages(Memory(), None, observer)
    with using_threads(options.shared.threads):
        ensure_kernels(observer, models)
        if options.ptex:
            from polykiln.pipeline.rebake.to_ptex import bake_ptex

            files, findings = bake_ptex(high, low, stem, options.shared, stages, check)
        else:
            files, findings = bake_asset(high, low, options, stages, check)
    seconds = stages.seconds | {"total": time.perf_counter() - start}
    report = {
        "version": REPORT_VERSION,
        "polykiln": __version__,
        "command": "bake",
        "high": str(high),
        "low": str(low),
        "output": str(folder / next(iter(files))),
        "files": {name: len(data) for name, data in files.items()},
        "map_format": "ptex" if options.ptex else options.loose.map_format,
        "green": options.loose.green,
        **findings,
        "seconds": {name: round(value, 3) for name, value in seconds.items()},
    }
    text = json.dumps(report, indent=2) + "\n"
    publish(folder, files | {report_name: text.encode()}, inputs)
    return dict(json.loads(text))
