"""Flies live along the path of the coast that `polykiln demo --world -o DIR` built. The targets are for an H100."""

import argparse
from pathlib import Path

import numpy as np
import PIL.Image
from fields import fly
from harness import Targets, print_row

from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf

LEAST_LISTED_MS = 0.2


def print_stop(seconds, statistics):
    passes = statistics.gpu_ms.items()
    listed = ", ".join(f"{name} {ms:.2f}" for name, ms in passes if ms >= LEAST_LISTED_MS and name != "total")
    print_row(seconds, statistics.triangles, statistics.cpu_ms, statistics.gpu_ms["total"], listed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080))
    parser.add_argument("--frames", type=int, help="default: 30 for each second of the path")
    parser.add_argument("--pictures", type=Path, help="a folder for a JPEG of each stop. The CPU's times suffer")
    given, targets, shelf = parser.parse_args(), Targets(), Shelf()
    scene = given.folder / "scene.toml"
    setting = load_setting(scene, ViewingOptions(), shelf)
    path, stops = setting.path, [float(stop.time) for stop in shelf.description(scene).camera.path]
    times = path.start + np.linspace(0, path.duration, given.frames or round(30 * path.duration) + 1)
    print(scene, "on", shared_gpu().name, "at {}x{}".format(*given.size), f"for {len(times)} frames")

    stop_frames = {int(np.abs(times - seconds).argmin()): seconds for seconds in stops}
    frames, walls = [], []
    for renderer, _, statistics, wall in fly(setting.world, path, tuple(given.size), len(times), "shaded"):
        if given.pictures and len(frames) in stop_frames:
            given.pictures.mkdir(parents=True, exist_ok=True)
            name = f"world_{stop_frames[len(frames)]:02.0f}.jpg"
            PIL.Image.fromarray(renderer.pixels()).save(given.pictures / name, quality=92)
        frames.append(statistics)
        walls.append(wall)
    print_row("stop, s", "triangles", "CPU ms", "GPU ms", "passes")
    for at, seconds in stop_frames.items():
        print_stop(seconds, frames[at])
    print_row("slowest, s", "triangles", "CPU ms", "GPU ms", "passes")
    for at in np.argsort([-each.gpu_ms["total"] for each in frames])[:5]:
        print_stop(float(times[at]), frames[at])
    rows = [
        each.gpu_ms | {"CPU": each.cpu_ms, "one after the other": wall}
        for each, wall in zip(frames, walls, strict=True)
    ]
    names = dict.fromkeys(name for row in rows for name in row)
    figures = {name: np.percentile([row.get(name, 0) for row in rows], [50, 99, 100]) for name in names}
    print_row("ms", "median", "99th percentile", "worst")
    for name, each in figures.items():
        print_row(name, *each.tolist())
    print(f"{sum(shared_gpu().memory().values()) / 1e6:,.0f} MB on the GPU")
    targets.at_most("99th-percentile GPU ms", figures["total"][1], 16.7)
    targets.at_most("worst GPU ms", figures["total"][2], 16.7)
    targets.at_most("99th-percentile CPU ms", figures["CPU"][1], 16.7)
    targets.finish()


if __name__ == "__main__":
    main()
