"""Times particles on the GPU: a million grains that collide and are sorted, and the default sparks.

python benchmarks/particles.py [--pictures DIR] [--size WxH] [--frames N] [--count N]
"""

import argparse
import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.material import Image
from polykiln.core.terrain import GroundLayer
from polykiln.formats.png import encode_png
from polykiln.geometry.terrain.surface import Surface
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.viewing.description import GroundTable
from polykiln.pipeline.viewing.models import ground_scene
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import Land, Placement, Sun, View, World
from polykiln.synth.particles.layouts import CONTACTS
from polykiln.synth.particles.settings import PRESETS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from terrains import terrain_of

MILLION = 1 << 20
SIMULATION_MS, SPARKS_MS = 4.0, 0.3
SIMULATING = ("particles: collide", "particles: move", "particles: sort")
# Grains fall on a square of this side, where they lie about six deep.
BED_SIDE, CELL = 15.0, 0.25
WARM_FRAMES = 10
LOW_SUN = Sun((-0.75, 0.5, 0.43))


def humps():
    z, x = np.indices((129, 129)) * CELL
    heights = 0.45 * np.sin(1.1 * x + np.sin(0.7 * z)) * np.cos(0.9 * z) + 0.1 * np.sin(3.1 * x + 2.3 * z)
    layer = GroundLayer("slate", Image("slate", pixels=np.full((1, 1, 3), (84, 88, 96), np.uint8)))
    return Land(terrain_of(heights.astype(np.float32), CELL, layers=(layer,)), (-16.0, 0.0, -16.0))


def grains(count):
    side = BED_SIDE * math.sqrt(count / MILLION)
    own = {"position": (0.0, 1.3, 0.0), "radius": 0.0, "box": (side, 1.2, side), "life": (60.0, 60.0), "growth": (1.0,)}
    # From the first frame on they are landing, then sliding off the humps, and at last at rest.
    return replace(PRESETS["grains"], burst=count, start=-0.6, **own)


def circling(distance, height, target_height):
    def view_at(seconds):
        place = [distance * math.sin(0.15 * seconds), height, distance * math.cos(0.15 * seconds)]
        return View(np.array(place), np.array([0.0, target_height, 0.0]), 40.0)

    return view_at


def timed(name, renderer, view_at, frames):
    """Each of the particles' passes, in every frame."""
    rows, cpu = [], []
    for frame in frames:
        renderer.draw(view_at(frame / 60), frame / 60)
        statistics = renderer.statistics()
        rows.append({key: ms for key, ms in statistics.gpu_ms.items() if key.startswith("particles")})
        cpu.append(statistics.cpu_ms)
    passes = {key: np.array([row.get(key, 0.0) for row in rows[min(WARM_FRAMES, len(rows) - 1) :]]) for key in rows[-1]}
    print(f"{name} (the whole frame's CPU time: {np.median(cpu):.2f} ms)")
    for key, times in passes.items():
        report(key, times)
    return passes


def report(name, times, target=None):
    median = np.median(times)
    verdict = f"  target {target} ms: {'met' if median <= target else 'MISSED'}" if target else ""
    print(f"  {name:<24} median {median:7.3f} ms  p99 {np.percentile(times, 99):7.3f} ms{verdict}")
    return not target or median <= target


def is_all_in_contact(flock, land, count):
    state = flock.read()
    state = state[state["age"] < state["life"]]
    contacts, (x, y, z) = state["state"] & CONTACTS, (state["position"] + flock.origin - np.array(land.position)).T
    clearance = y - state["size"] / 2 - Surface(land.terrain).height_at(x, z)
    print(
        f"  {len(state):,} alive, in {flock.moves} moves a step; {np.mean(contacts > 0):.1%} touch another, with "
        f"{contacts.mean():.1f} contacts each; {np.mean(clearance < 1e-3):.1%} touch the ground, and the lowest "
        f"clears it by {1000 * clearance.min():.1f} mm"
    )
    return len(state) == count and np.mean(contacts > 0) > 0.9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path)
    parser.add_argument("--size", default="1920x1080")
    parser.add_argument("--frames", type=int, default=180)
    parser.add_argument("--count", type=int, default=MILLION)
    options = parser.parse_args()
    gpu, size, frames = shared_gpu(), tuple(map(int, options.size.split("x"))), range(options.frames)
    print(gpu.name)

    def save(name, renderer):
        if options.pictures:
            options.pictures.mkdir(parents=True, exist_ok=True)
            (options.pictures / f"particles_{name}.png").write_bytes(encode_png(renderer.pixels()))

    land = humps()
    renderer = Renderer(gpu, World((), LOW_SUN, land=land, particles=(grains(options.count),)), size)
    passes = timed(f"{options.count:,} grains", renderer, circling(10.0, 5.0, -0.5), frames)
    save("grains", renderer)
    met = [report("simulated and sorted", sum(passes[key] for key in passes if key in SIMULATING), SIMULATION_MS)]
    report("drawn", sum(passes[key] for key in passes if key not in SIMULATING))
    met.append(is_all_in_contact(renderer.effects.all[-1].flocks[0], land, options.count))
    timed(
        "The same, in one tile", renderer, circling(5000.0, 2500.0, 20.0), range(len(frames), len(frames) * 7 // 6 + 1)
    )

    floor = (Placement(ground_scene(GroundTable()), is_floor=True),)
    renderer = Renderer(
        gpu,
        World(
            floor, Sun(color=(0, 0, 0)), environment_strength=0.1, background=(0, 0, 0), particles=(PRESETS["sparks"],)
        ),
        size,
    )
    met.append(report("all", sum(timed("Sparks", renderer, circling(5.0, 1.5, 0.9), frames).values()), SPARKS_MS))
    save("sparks", renderer)

    places = {"fountain": (-2.5, 0.0, 0.0), "grains": (0.0, 1.2, 1.5), "dust": (1.5, 0.0, -1.0)}
    emitters = tuple(replace(PRESETS[name], position=place) for name, place in places.items())
    renderer = Renderer(gpu, World(floor, LOW_SUN, particles=emitters), size)
    passes = timed("A fountain, grains and dust", renderer, circling(6.5, 1.8, 1.0), frames[: len(frames) // 3 + 1])
    report("all", sum(passes.values()))
    save("presets", renderer)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
