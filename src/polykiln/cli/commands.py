"""Each command calls the pipeline, prints its result and returns the exit code."""

import json
from argparse import Namespace
from collections.abc import Callable

from polykiln.cli.bake import run_bake
from polykiln.cli.build import run_build, run_demo
from polykiln.cli.compare import run_compare
from polykiln.cli.convert import run_convert
from polykiln.cli.doctor import run_doctor
from polykiln.cli.synth import run_synth
from polykiln.cli.terrain import run_terrain
from polykiln.cli.viewing import run_render, run_view
from polykiln.pipeline.recipe_schema import recipe_schema


def _run_schema(arguments: Namespace) -> int:
    print(json.dumps(recipe_schema(), indent=2))
    return 0


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    "build": run_build,
    "bake": run_bake,
    "demo": run_demo,
    "convert": run_convert,
    "compare": run_compare,
    "doctor": run_doctor,
    "terrain": run_terrain,
    "render": run_render,
    "view": run_view,
    "synth": run_synth,
    "schema": _run_schema,
}
