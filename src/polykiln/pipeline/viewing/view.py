"""`polykiln view`."""

from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.model_names import is_scene_file
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.viewing.adapter import quiet_gpu
from polykiln.pipeline.viewing.live import LiveFiles
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.render import describe_camera
from polykiln.runtime.window.controls import MENU_KEYS, Controls
from polykiln.runtime.window.display import check_display, open_canvas
from polykiln.runtime.window.stage import Stage


def view(file: Path, options: ViewingOptions, observer: Observer) -> dict[str, Any]:
    """Returns when the window is closed."""
    if options.source and is_scene_file(file):
        raise PolykilnError(f"{file}: --source is for a lone model. A scene's assets find theirs in their reports.")
    check_display()
    from polykiln.runtime.window.window import Window

    gpu, files = quiet_gpu(), LiveFiles(file, options, observer)
    show = files.load()
    ensure_kernels(observer, parts=["models", "drawing"])
    with blaming(file):
        stage = Stage(gpu, show, options.size)
    controls = Controls(
        {name: getattr(options, name) for name in MENU_KEYS},
        seconds=options.time or 0.0,
        is_playing=options.time is None,
        is_wiping=options.source is not None,
    )
    window = Window(gpu, open_canvas(f"{file.name} - polykiln", options.size), stage, controls, files)
    # The window drops these at its first reload.
    del show, stage
    window.run()
    return {"source": str(file), "frames": window.frames, "camera": describe_camera(window.view), "adapter": gpu.name}
