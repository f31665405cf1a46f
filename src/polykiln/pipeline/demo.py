"""The source that `polykiln demo` builds."""

from pathlib import Path

from polykiln.formats.writing import encode_scene
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import check_output, publish
from polykiln.synth.sculpt import demo_sculpt

_FILE_NAME = "demo_sculpt.ply"


def write_demo_source(folder: Path, observer: Observer) -> Path:
    """One that is there already stays, since the user may have worked on it."""
    check_output(folder, [_FILE_NAME], [])
    if not (folder / _FILE_NAME).exists():
        ensure_kernels(observer)
        with observer.task("sculpt"):
            publish(folder, encode_scene(demo_sculpt(), _FILE_NAME), [])
    return folder / _FILE_NAME
