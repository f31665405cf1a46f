"""Flies from the waves' crests to 2 km up, past piles and two wakes, and times the ocean's passes.

The targets are for an H100 at 1920x1080.
"""

import argparse
from pathlib import Path

import numpy as np
import PIL.Image
from harness import Targets, print_row

from polykiln.core.material import Material
from polykiln.core.mesh import PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.gpu.context import shared_gpu
from polykiln.runtime.camera_paths import CameraPath
from polykiln.runtime.framing import direction_of
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import Placement, Sun, View, World
from polykiln.synth.ocean.settings import Ocean, Wake
from polykiln.synth.sky.settings import Sky

SIMULATING_MS, DRAWING_MS = 0.5, 1.5
# By seconds: the camera's position and its target.
STOPS = {
    0: ((0, 3, 0), (40, 0, -100)),
    3: ((5, 5, -10), (-20, -12, -100)),
    6: ((30, 45, 40), (-10, 0, -50)),
    8: ((100, 300, 300), (-100, 0, -400)),
    10: ((200, 2000, 900), (-1500, 0, -4000)),
}
LOOKS = 0, 3, 6
WAKES = (
    Wake(((-200, -200), (-90, -80), (-10, -60), (60, -20)), seconds=-40),
    Wake(((400, -300), (0, -200)), speed=9, width=12, seconds=-35),
)
WARM_UP_FRAMES = 20


def piles():
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T - 0.5) * (1.5, 16, 1.5)
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    places = np.array([(-4 + 6 * at, 0, -26 - 5 * at) for at in range(8)])
    faces = quads[:, [0, 1, 2, 0, 2, 3]] + 8 * np.arange(len(places))[:, None, None]
    mesh = PolyMesh(
        positions=np.float32(places[:, None] + corners).reshape(-1, 3),
        corners=np.int32(faces).ravel(),
        material_ids=np.zeros(faces.size // 3, np.int32),
    )
    return Scene((Node(mesh=0),), (mesh,), (Material(base_color=(0.7, 0.25, 0.1, 1.0)),))


def time_flight(renderer, path, frames):
    """The median and the 99th percentile, by pass."""
    warm_up, flown = min(WARM_UP_FRAMES, frames), []
    for seconds in np.arange(-warm_up, frames) * path.duration / frames:
        renderer.draw(path.view_at(seconds), seconds)
        each = renderer.statistics()
        own = {name: ms for name, ms in each.gpu_ms.items() if name.startswith("ocean")}
        drawing = sum(own.values()) - own["ocean: waves"]
        flown.append(own | {"drawing": drawing, "the whole frame": each.gpu_ms["total"], "its CPU": each.cpu_ms})
    times = {name: np.percentile([each[name] for each in flown[warm_up:]], [50, 99]) for name in flown[0]}
    for name, figures in times.items():
        print_row(name, *figures)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=lambda text: tuple(map(int, text.split("x"))), default=(1920, 1080))
    parser.add_argument("--frames", type=int, default=600)
    parser.add_argument("--pictures", type=Path, metavar="DIR")
    given = parser.parse_args()
    sun = Sun(tuple(direction_of(-140, 24).tolist()), (2.9, 2.9, 2.9))
    world = World((Placement(piles()),), sun, sky=Sky(), ocean=Ocean(wakes=WAKES))
    path = CameraPath({at: View(*np.array(stop, float), 55.0) for at, stop in STOPS.items()})
    print_row("ms, of open sea", "median", "99th percentile")
    time_flight(Renderer(shared_gpu(), World((), sun, sky=Sky(), ocean=Ocean()), given.size), path, given.frames)
    print_row("ms, with piles and wakes", "median", "99th percentile")
    renderer = Renderer(shared_gpu(), world, given.size)
    times = time_flight(renderer, path, given.frames)
    renderer.draw(path.view_at(0), 3600)
    print_row("ocean: waves, after a jump in time", renderer.statistics().gpu_ms["ocean: waves"])
    for seconds in LOOKS if given.pictures else ():
        given.pictures.mkdir(parents=True, exist_ok=True)
        renderer.draw_settled(path.view_at(seconds), seconds)
        PIL.Image.fromarray(renderer.pixels()).save(given.pictures / f"ocean_{seconds}.png", compress_level=1)
    targets = Targets()
    targets.at_most("three bands of 512, with their foam and mips, median ms", times["ocean: waves"][0], SIMULATING_MS)
    targets.at_most("three bands of 512, 99th percentile ms", times["ocean: waves"][1], SIMULATING_MS)
    targets.at_most("drawing, median ms", times["drawing"][0], DRAWING_MS)
    targets.finish()


if __name__ == "__main__":
    main()
