"""One run of `polykiln terrain`, from checking the output folder to writing the report."""

import gc
import json
import time
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import using_threads
from polykiln.core.version import __version__
from polykiln.pipeline.inputs import ModelFile
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import publish, scratch_in
from polykiln.pipeline.stages import Memory, Stages
from polykiln.pipeline.terrain.destination import REPORT, Destination, Together
from polykiln.pipeline.terrain.recipe import files_of, recipe_of

REPORT_VERSION = 1
_BOUND_IGNORED = "--max-error was ignored: it bounds only glb and tiles. Add one of them to --outputs."


def run_terrain(file: Path | None, folder: Path | None, flags: dict[str, Any], observer: Observer) -> dict[str, Any]:
    start = time.perf_counter()
    recipe = recipe_of(file, flags)
    if (folder := folder or recipe.output) is None:
        raise PolykilnError(f"{file or 'polykiln terrain'}: name the output folder with -o DIR.")
    inputs = list(files_of((file, recipe)))
    for path in inputs:
        if not path.exists():
            raise PolykilnError(f"{path}: there is no such file. Check the path.")
    inputs += [path for table in recipe.plants if table.file for path in ModelFile(table.file).files()]
    destination = Destination(folder, inputs)
    destination.check_before_work(recipe.outputs)

    from polykiln.pipeline.terrain.compiling import compile_terrain

    stages = Stages(Memory(), None, observer)
    with using_threads(recipe.threads), scratch_in(folder) as scratch:
        parts, findings = compile_terrain(recipe, file or "polykiln terrain", scratch, stages, observer)
        # A recipe's own bound may be meant for runs that ask for other outputs.
        if "max_error" in flags and not {"glb", "tiles"} & set(recipe.outputs):
            findings["warnings"].append(_BOUND_IGNORED)
        files = Together(*parts)
        destination.check(files)
        earlier, stale = destination.left_by_earlier_runs(files)
        report = {
            "version": REPORT_VERSION,
            "polykiln": __version__,
            "command": "terrain",
            "source": recipe.source and str(recipe.source),
            "output": str(folder),
            **findings,
            "files": {
                name: data.stat().st_size if isinstance(data, Path) else len(data) for name, data in files.items()
            },
            "earlier_files": earlier,
            "seconds": {
                name: round(value, 3)
                for name, value in (stages.seconds | {"total": time.perf_counter() - start}).items()
            },
        }
        text = json.dumps(report, indent=2) + "\n"
        publish(folder, Together(files, {REPORT: text.encode()}), inputs)
        destination.remove(stale)
        # Windows removes no folder in which a map is still open.
        gc.collect()
    return dict(json.loads(text))
