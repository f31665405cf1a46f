"""Flies live over a compiled terrain, from 2 m above the grass in a forest up to 3 km, once with each way of meshing.

The targets are for an H100 and the map of `polykiln terrain --generate 16385`.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
from fields import RATE, fly
from harness import Targets, print_row

from polykiln.formats.terrain import read_terrain
from polykiln.geometry.terrain.surface import Surface
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.world import Land
from polykiln.synth.terrain.rules import rule_share

# By seconds: how far along the camera is and how high, then the same of what it looks at.
STOPS = {
    0: (0, 2, 20, 2),
    4: (16, 2, 36, 1),
    7: (50, 8, 110, 4),
    10: (150, 45, 400, 10),
    13: (420, 160, 1100, 0),
    16: (900, 550, 2400, 0),
    20: (1500, 1500, 4600, 0),
    24: (1900, 3000, 6500, 0),
}
FIELD_OF_VIEW = 60
LOOKS = 9


def forest_in(terrain):
    """Of some places in the middle of the map, the gentle one with the most trees round it."""
    grid, surface, random = terrain.grid, Surface(terrain), np.random.default_rng(0)
    middles = random.uniform(0.25, 0.75, (300, 1, 2)) * grid.size
    x, z = np.moveaxis(
        (middles + random.normal(0, 1, (64, 2)) * np.geomspace(5, 300, 64)[:, None]).clip(0, grid.size), 2, 0
    )
    heights = surface.filled_height_at(x, z)
    rises = surface.filled_height_at(x + 1, z) - heights, surface.filled_height_at(x, z + 1) - heights
    slopes, masks = np.degrees(np.arctan(np.hypot(*rises))), [np.zeros(x.shape)] * len(terrain.mask_names)
    shares = [rule_share(each.rule, grid, x, z, heights, slopes, masks) / each.spacing**2 for each in terrain.plantings]
    trees = sum(share for share, each in zip(shares, terrain.plantings, strict=True) if each.distance > 1000)
    return middles[np.argmax(np.mean(trees * (slopes < 20), axis=1)), 0]


def flight_over(file):
    terrain = read_terrain(file)
    start = forest_in(terrain)
    heading = np.divide(terrain.grid.size, 2) - start
    heading /= np.linalg.norm(heading)

    def place(along, height):
        return np.insert(start + along * heading, 1, height).tolist()

    path = (
        f"[[camera.path]]\ntime = {at}\nposition = {place(*stop[:2])}\ntarget = {place(*stop[2:])}\n"
        for at, stop in STOPS.items()
    )
    return (
        f"[terrain]\nfile = {json.dumps(str(file.resolve()))}\n"
        f"[camera]\nabove_ground = true\nfield_of_view = {FIELD_OF_VIEW}\n{''.join(path)}"
    )


def time_flight(world, path, given, targets):
    frames = given.frames or round(RATE * path.duration)
    looks, flown, pictures, most_bytes = np.linspace(0, frames - 1, LOOKS).astype(int), [], [], 0
    print_row(world.land.meshing, "triangles", "CPU ms", "GPU ms")
    for number, (renderer, _, each, wall) in enumerate(fly(world, path, given.size, frames, "shaded")):
        flown.append(each.gpu_ms | {"CPU": each.cpu_ms, "one after the other": wall})
        most_bytes = max(most_bytes, sum(renderer.gpu.memory().values()))
        if number in looks:
            passes = ", ".join(f"{name} {ms:.2f}" for name, ms in each.gpu_ms.items())
            print_row(number, each.triangles, each.cpu_ms, f"{passes}; {each.census}")
    print(renderer.streamer.statistics(), renderer.landscape.texture.statistics())
    print("MB on the GPU:", {name: round(size / 1e6, 1) for name, size in renderer.gpu.memory().items()})
    print_row("ms", "median", "99th percentile", "worst")
    names = dict.fromkeys(name for each in flown for name in each)
    times = {name: np.percentile([each.get(name, 0) for each in flown], [50, 99, 100]) for name in names}
    for name, figures in times.items():
        print_row(name, *figures.tolist())
    if world.land.meshing == Land.meshing:
        targets.at_most("99th-percentile GPU ms", times["total"][1], 16.7)
        geometry = np.percentile([each["terrain"] + each["cull"] for each in flown], 99)
        targets.at_most("99th-percentile ms to update the terrain's geometry", geometry, 0.5)
        targets.at_most("GB on the GPU", most_bytes / 1e9, 1)
    if given.pictures:  # of a second flight, since reading a picture slows the next frame
        for number, seconds in enumerate(np.linspace(0, path.duration, frames)):
            renderer.draw(path.view_at(seconds), seconds)
            renderer.statistics()
            if number in looks[1:]:
                pictures.append(renderer.pixels())
        for number, picture in enumerate(pictures):
            PIL.Image.fromarray(picture).save(given.pictures / f"{world.land.meshing}_{number}.jpg", quality=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a .pkterrain with trees")
    parser.add_argument("--meshing", nargs="+", default=("quadtree", "bisection"))
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080))
    parser.add_argument("--frames", type=int, help="default: 60 for each second of the path")
    parser.add_argument("--pictures", type=Path, help="a folder for some frames, as they were drawn in flight")
    given, targets = parser.parse_args(), Targets()
    with tempfile.TemporaryDirectory() as folder:
        (scene := Path(folder) / "flight.toml").write_text(flight_over(given.file), encoding="utf-8")
        setting = load_setting(scene, ViewingOptions(), Shelf())
    print(given.file.name, "on", shared_gpu().name)
    for meshing in given.meshing:
        world = replace(setting.world, land=replace(setting.world.land, meshing=meshing))
        time_flight(world, setting.path, given, targets)
    targets.finish()


if __name__ == "__main__":
    main()
