"""Builds what is out of date, and draws the still."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.core.version import __version__
from polykiln.pipeline.build import files_of, run_together
from polykiln.pipeline.demo_world.files import write_sources
from polykiln.pipeline.jobs import plan_source
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.terrain import recipe as terrain_recipe
from polykiln.pipeline.terrain.run import run_terrain
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.render import render
from polykiln.pipeline.viewing.view import view
from polykiln.runtime.window.display import check_display

SCENE, STILL, TERRAIN = "scene.toml", "still.png", "coast.terrain.toml"
ASSETS = ("statue.toml", "hero.toml", "crowd.toml", "beacon.toml")


def make_world(folder: Path, observer: Observer) -> dict[str, Any]:
    start = time.perf_counter()
    write_sources(folder, observer)
    made: dict[str, list[str]] = {}

    def update(name: str, outputs: list[Path], inputs: Iterable[Path], make: Callable[[], Any]) -> list[Path]:
        if is_stale(outputs, [folder / name, *inputs]):
            made[name] = [warning for report in make() for warning in report["warnings"]]
        return outputs

    built = []
    for name in ASSETS:
        jobs = plan_source(folder / name, None, {})
        outputs = [job.folder / f"{job.name}{suffix}" for job in jobs for suffix in (".glb", ".report.json")]
        inputs = [path for job in jobs for path in files_of(job)]
        built += update(name, outputs, inputs, partial(run_together, jobs, observer))
    recipe = terrain_recipe.recipe_of(folder / TERRAIN, {})
    built += update(
        TERRAIN,
        [(recipe.output or folder) / "terrain.pkterrain"],
        terrain_recipe.files_of(recipe),
        lambda: [run_terrain(folder / TERRAIN, recipe.output or folder, {}, observer)],
    )
    scene, still = folder / SCENE, folder / STILL
    update(SCENE, [still], built, lambda: [render(scene, still, ViewingOptions(), observer, timed=False)])
    return {
        "version": 1,
        "polykiln": __version__,
        "scene": str(scene),
        "still": str(still),
        "built": list(made),
        "warnings": [f"{name}: {warning}" for name, warnings in made.items() for warning in warnings],
        "seconds": {"total": round(time.perf_counter() - start, 3)},
    }


def is_stale(outputs: Iterable[Path], inputs: Iterable[Path]) -> bool:
    try:
        return max(path.stat().st_mtime_ns for path in inputs) > min(path.stat().st_mtime_ns for path in outputs)
    except OSError:  # the build makes a missing output, and names a missing input
        return True


def show_world(scene: Path, observer: Observer) -> str | None:
    """Returns when the window is closed, or at once with the reason why none can open."""
    try:
        check_display()
    except PolykilnError as error:
        return str(error)
    observer.announce("Opening a window that flies through it. Escape closes it.")
    view(scene, ViewingOptions(), observer)
    return None
