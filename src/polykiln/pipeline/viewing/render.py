"""`polykiln render`: a picture, a sequence of them or a video, and what a frame costs."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from polykiln.core.arrays import U8_3D
from polykiln.core.errors import PolykilnError
from polykiln.formats.png import encode_png
from polykiln.formats.video import VIDEO_SUFFIXES, check_video, encode_video
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.output import check_output, publish
from polykiln.pipeline.viewing.adapter import quiet_gpu
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.pipeline.viewing.shots import Shot, plan_shots
from polykiln.runtime.renderer import Renderer, Statistics
from polykiln.runtime.world import View

# To warm up, and again to time a lone picture, a frame is drawn this often, or for this long but at least once.
_REPEATS, _REPEAT_SECONDS = 30, 0.5


def render(file: Path, output: Path, options: ViewingOptions, observer: Observer, *, timed: bool) -> dict[str, Any]:
    """Only if it is `timed` does the result hold times, which cost some more frames."""
    names, is_video = _names(output, options), output.suffix.lower() in VIDEO_SUFFIXES
    check_output(output.parent, names, [file])
    gpu, shelf = quiet_gpu(), Shelf()
    with observer.task("read"):
        plays = is_video or len(names) > 1 or options.time is not None
        setting = load_setting(file, options, shelf, plays=plays)
    check_output(output.parent, names, shelf.stamps)
    ensure_kernels(observer, parts=["models", "drawing"])
    with observer.task("upload"), blaming(file):
        renderer = Renderer(gpu, setting.world, options.size)
        shots = plan_shots(setting, renderer, options, is_video=is_video)
    statistics: list[Statistics] = []
    with observer.task("render") as progress:

        def picture(frame: int) -> U8_3D:
            with blaming(file):
                renderer.draw_settled(*shots[frame], options.mode)
            statistics.append(renderer.statistics())
            progress(frame / len(shots))
            return renderer.pixels()

        if timed:
            _repeat(renderer, shots[0], options.mode)
        if is_video:
            video = encode_video(map(picture, range(len(shots))), options.size, options.fps, output.suffix.lower())
        files = _MadeOnDemand(names, lambda frame: video if is_video else encode_png(picture(frame)))
        publish(output.parent, files, shelf.stamps)
        timings = _repeat(renderer, shots[0], options.mode) if timed and len(shots) == 1 else statistics
    memory = gpu.memory()
    return {
        "source": str(file),
        "output": str(output.with_name(names[0])),
        "files": files.sizes,
        "size": options.size,
        "mode": options.mode,
        "frames": len(shots),
        "camera": describe_camera(shots[0].view),
        "adapter": gpu.name,
        "triangles": max(each.triangles for each in statistics),
        "draw_calls": max(each.draw_calls for each in statistics),
        **_placed(renderer, statistics),
        **(_times(timings) if timed else {}),
        "gpu_bytes": memory | {"total": sum(memory.values())},
        "warnings": [*setting.warnings, *renderer.warnings],
    }


def describe_camera(view: View) -> dict[str, Any]:
    return {"position": view.position.tolist(), "target": view.target.tolist(), "field_of_view": view.field_of_view_deg}


def _names(output: Path, options: ViewingOptions) -> list[str]:
    if output.suffix.lower() in VIDEO_SUFFIXES:
        with blaming(output):
            check_video(options.size)
        return [output.name]
    if output.suffix.lower() != ".png":
        raise PolykilnError(f"{output}: the output's name must end in one of .png, {', '.join(VIDEO_SUFFIXES)}.")
    if (count := options.frames or 1) == 1:
        return [output.name]
    digits = max(len(str(count - 1)), 4)
    return [f"{output.stem}_{frame:0{digits}}{output.suffix}" for frame in range(count)]


def _repeat(renderer: Renderer, shot: Shot, mode: str) -> list[Statistics]:
    statistics: list[Statistics] = []
    end = time.perf_counter() + _REPEAT_SECONDS
    while not statistics or (len(statistics) < _REPEATS and time.perf_counter() < end):
        renderer.draw_settled(*shot, mode)
        statistics.append(renderer.statistics())
    return statistics


def _placed(renderer: Renderer, frames: Sequence[Statistics]) -> dict[str, Any]:
    paging = {"streaming": renderer.streamer.statistics()} if renderer.streamer else {}
    if renderer.landscape:
        paging["streaming"]["ground"] = renderer.landscape.texture.statistics()
    if not renderer.populace:
        return paging
    most = {name: max(frame.census[name] for frame in frames) for name in frames[0].census}
    return {"instances": {"count": renderer.populace.herds.instance_count} | most} | paging


def _times(frames: Sequence[Statistics]) -> dict[str, Any]:
    timed = [frame.gpu_ms for frame in frames if frame.gpu_ms]
    names = dict.fromkeys(name for passes in timed for name in passes)
    return {
        "timed_frames": len(frames),
        "cpu_ms": round(median(frame.cpu_ms for frame in frames), 4),
        "gpu_ms": {name: round(median(passes.get(name, 0.0) for passes in timed), 4) for name in names} or None,
        "p99_ms": {"cpu": _p99([frame.cpu_ms for frame in frames]), "gpu": _p99([each["total"] for each in timed])},
    }


def _p99(times: Sequence[float]) -> float | None:
    return round(float(np.percentile(times, 99)), 4) if times else None


class _MadeOnDemand(Mapping[str, bytes]):
    """So that a long sequence goes to the disk as it is drawn, and is never all in memory."""

    def __init__(self, names: Sequence[str], make: Callable[[int], bytes]) -> None:
        self._numbers, self._make = {name: number for number, name in enumerate(names)}, make
        self.sizes: dict[str, int] = {}

    def __getitem__(self, name: str) -> bytes:
        data = self._make(self._numbers[name])
        self.sizes[name] = len(data)
        return data

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)
