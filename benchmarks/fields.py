"""Flies a scene's camera path live, from a cold start, and never waits for a page. The targets are for an H100.

Given a stream, it flies over a field of 1,600 of it. With the stream's source, it then checks silhouettes against rays.
"""

import argparse
import gc
import itertools
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
from harness import Targets, print_row
from scipy import ndimage
from tessellation import silhouette_pixels

from polykiln.formats.reading import read_scene
from polykiln.formats.stream import open_stream
from polykiln.geometry.rays import RayScene
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.instancing.arrangements import Listed
from polykiln.runtime.instancing.placing import Placer
from polykiln.runtime.renderer import Renderer

RATE = 60
WARM_UP_SECONDS = 1.0
SIDE = 40
LOOKS = 7
# The standard pattern of four, across and down.
SAMPLES = np.array([[3, 1], [7, 3], [1, 5], [5, 7]]) / 8


def field_of(stream, budget):
    """The camera starts with one copy filling the frame, goes in close, passes along the front row and rises."""
    model = open_stream(stream)
    low, high = model.box + model.origin
    size, middle = float(np.linalg.norm(high - low)), (low + high) / 2
    first = middle + size * np.array([0.5, 0, SIDE / 2 - 0.5])
    away = np.ptp(model.box[:, 1]) / 2 / np.tan(np.radians(20)) / size + np.ptp(model.box[:, 2]) / 4 / size
    stops = {
        0: ((0, 0.05, away), (0, 0, 0)),
        2: ((0.15, 0.15, 0.45), (0.1, 0.1, 0)),
        4: ((-1.5, 0.3, 0.9), (-0.8, 0, -1)),
        6: ((-4, 1.2, 2), (-1, 0, -5)),
        9: ((-10, 7, 9), (0, 0, -12)),
        12: ((-20, 30, 30), (0, -4, -20)),
    }
    path = (
        f"[[camera.path]]\ntime = {at}\nposition = {(first + size * np.array(eye)).tolist()}\n"
        f"target = {(first + size * np.array(target)).tolist()}\n"
        for at, (eye, target) in stops.items()
    )
    return (
        f'[[instances]]\nfile = "{stream.resolve().as_posix()}"\ncount = {SIDE**2}\nsize = {SIDE * size}\n'
        f'jitter = 0\nturn = 90\n[streaming]\ngeometry = "{budget}"\n[ground]\nheight = {low[1]}\n'
        f"size = {200 * size}\n[camera]\nfield_of_view = 40\n{''.join(path)}"
    )


def fly(world, path, size, frames, mode):
    """Yields the renderer, the view and the frame's wall time, at the pace of a display."""
    gc.collect()
    renderer = Renderer(shared_gpu(), world, size)
    # Far views compile the pipelines and raise the card's clocks, and leave the pages of the near ones cold.
    far, end = itertools.cycle(path.start + path.duration * np.linspace(0.75, 1, 5)), None
    while end is None or time.perf_counter() < end:
        renderer.draw(path.view_at(seconds := next(far)), seconds, mode)
        renderer.statistics()
        end = end or time.perf_counter() + WARM_UP_SECONDS
    for seconds in path.start + np.linspace(0, path.duration, frames):
        view, start = path.view_at(seconds), time.perf_counter()
        renderer.draw(view, seconds, mode)
        statistics = renderer.statistics()
        yield renderer, view, statistics, 1000 * (time.perf_counter() - start)
        time.sleep(max(start + 1 / RATE - time.perf_counter(), 0))


def time_flight(setting, given, frames, targets):
    looks, flown = np.linspace(0, frames - 1, LOOKS).astype(int), []
    print_row("frame", "triangles", "CPU ms", "GPU ms")
    for number, (renderer, _, each, wall) in enumerate(fly(setting.world, setting.path, given.size, frames, "shaded")):
        flown.append((each, wall, renderer.populace.streamer.coarsening))
        if number in looks:
            passes = ", ".join(f"{name} {ms:.2f}" for name, ms in each.gpu_ms.items())
            print_row(number, each.triangles, each.cpu_ms, f"{passes}; {each.census}")
    paging, memory = renderer.populace.streamer.statistics(), shared_gpu().memory()
    print(f"{renderer.populace.herds.instance_count:,} instances; {paging}")
    print("MB on the GPU:", {name: round(size / 1e6, 1) for name, size in memory.items()})
    print("most coarsening:", max(each[2] for each in flown), " draw calls:", {each[0].draw_calls for each in flown})
    times = np.array([(each.gpu_ms["total"], each.cpu_ms, wall) for each, wall, _ in flown])
    for name, column in zip(("GPU", "CPU", "one after the other"), times.T, strict=True):
        print(f"{name}: median, 99th percentile and worst ms", np.percentile(column, [50, 99, 100]).round(2))
    targets.at_most("99th-percentile GPU ms", np.percentile(times[:, 0], 99), 16.7)
    targets.at_most("99th-percentile CPU ms", np.percentile(times[:, 1], 99), 3)
    targets.at_most("MB of pages", memory.get("pages", 0) / 1e6, setting.world.budgets.geometry_bytes / 1e6)
    if setting.world.crowds:
        near = max((each.census for each, *_ in flown), key=lambda it: min(it["tessellated"] / 50, it["meshes"] / 1000))
        targets.at_least("tessellated, in the near view", near["tessellated"], 50)
        targets.at_least("meshes, in that view", near["meshes"], 1000)
    if given.pictures:  # afterwards, since reading a picture slows the next frame
        pictures = []
        for seconds in setting.path.start + np.linspace(0, setting.path.duration, LOOKS):
            renderer.draw_settled(setting.path.view_at(seconds), seconds)
            pictures.append(renderer.pixels())
        PIL.Image.fromarray(np.vstack(pictures)).save(given.pictures, quality=88)


def ray_mask(rays, box, matrices, view, size):
    """The share of each pixel's samples that see any copy of the source's own triangles."""
    width, height = size
    focal, axes = height / 2 / np.tan(np.radians(view.field_of_view_deg) / 2), view.world_from_view
    rows, columns = np.indices((height, width))[..., None] + SAMPLES.T[::-1, None, None]
    directions = np.stack([columns - width / 2, height / 2 - rows, np.full(rows.shape, -focal)], -1) @ axes.T
    mask, corners = np.zeros(rows.shape, bool), np.array(list(itertools.product(*box.T)))
    for matrix in matrices:
        x, y, z = ((corners @ matrix[:3, :3].T + matrix[:3, 3] - view.position) @ axes).T
        if z.min() >= 0:
            continue
        spans = height / 2 + focal * y / z, width / 2 - focal * x / z
        window = tuple(np.s_[max(int(it.min()), 0) : max(int(it.max()) + 1, 0)] for it in spans) if z.max() < 0 else ...
        inverse, untried = np.linalg.inv(matrix), ~mask[window]
        if untried.any():
            ways = directions[window][untried] @ inverse[:3, :3].T / focal
            mask[window][untried] = rays.occluded(np.broadcast_to(inverse[:3] @ [*view.position, 1], ways.shape), ways)
    return mask.mean(axis=2)


def check_silhouettes(setting, given, frames, targets):
    """On further flights with no ground: over the field, and with only the copy that the camera starts on.

    Covered pixels count by their distance to one that the other mask covers, and empty ones likewise. So where two
    copies all but touch, a gap of one pixel that closes counts by its distance to the next gap.
    """
    source, [field] = read_scene(given.source), setting.world.instances
    [mesh] = source.meshes
    rays = RayScene(mesh.positions, mesh.corners.reshape(-1, 3))
    box = np.array([mesh.positions.min(axis=0), mesh.positions.max(axis=0)])
    places = Placer(field.arrangement, np.zeros(3)).placed().world_from_models
    first = np.linalg.norm(places[:, :3, 3] - setting.path.view_at(0).target, axis=1).argmin()
    # The first look is a quarter of a second after the cold start.
    looks = np.linspace(frames // 48, frames - 1, LOOKS).astype(int)
    for name, arrangement in (("one copy", Listed(places[first][None])), ("the field", field.arrangement)):
        world = replace(setting.world, placements=(), instances=(replace(field, arrangement=arrangement),))
        flight = enumerate(fly(world, setting.path, given.size, frames, "mask"))
        masks = [(view, renderer.pixels()[:, :, 0] / 255) for at, (renderer, view, *_) in flight if at in looks]
        matrices, rows = Placer(arrangement, source.origin).placed().world_from_models, []
        print_row(name, "outline", "over 1 pixel", "over 2", "worst covered", "worst empty")
        for number, (view, mask) in zip(looks, masks, strict=True):
            true = ray_mask(rays, box, matrices, view, given.size)
            distances, is_set = silhouette_pixels(true, mask), true > 0.6
            covered = max(_farthest(is_set, mask > 0.6), _farthest(mask > 0.6, is_set))
            empty = max(_farthest(~is_set, mask <= 0.6), _farthest(mask <= 0.6, ~is_set))
            outline = np.count_nonzero(is_set & ~ndimage.binary_erosion(is_set, border_value=1))
            rows.append((outline, int((distances > 1).sum()), int((distances > 2).sum()), covered, empty))
            print_row(int(number), *rows[-1])
        targets.at_most(f"greatest silhouette error of {name}, in pixels", np.array(rows)[:, 3:].max(), 2)


def _farthest(own, other):
    return float(ndimage.distance_transform_edt(~other)[own].max(initial=0))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a scene with a camera path, or a .pkstream")
    parser.add_argument("--source", type=Path, help="the PLY that the stream was built from")
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080))
    parser.add_argument("--frames", type=int, help="default: 60 for each second of the path")
    parser.add_argument("--budget", default="64MB", help="for a stream's geometry")
    parser.add_argument("--pictures", type=Path, help="a JPEG of some frames")
    given, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory() as folder:
        scene = given.file
        if scene.suffix == ".pkstream":
            scene = Path(folder) / "field.toml"
            scene.write_text(field_of(given.file, given.budget), encoding="utf-8")
        setting = load_setting(scene, ViewingOptions(), Shelf())
    print(given.file.name, "on", shared_gpu().name)
    frames = given.frames or round(RATE * setting.path.duration)
    time_flight(setting, given, frames, targets)
    if given.source:
        check_silhouettes(setting, given, frames, targets)
    targets.finish()


if __name__ == "__main__":
    main()
