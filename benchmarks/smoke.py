"""Smoke: the adaptive pressure solve against the uniform one, and what a wisp costs a frame. Targets are for an H100.

A chimney's plume rises until it fills a tenth of a square grid. Both solvers then project the velocities of that step.
They are the same code, but the uniform one has every tile active, and does not look for any. A solver's first pass
also finds the divergence, so the time that a plain pass takes for that is subtracted from both.
"""

import argparse
import math
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
from harness import Targets
from scipy.ndimage import binary_fill_holes

from polykiln.gpu.context import shared_gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.pipeline.synth.site import Site
from polykiln.pipeline.synth.smoke.table import SmokeTable
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import View
from polykiln.synth.smoke.fluid import Fluid, Life, steps_per_crossing
from polykiln.synth.smoke.grid import SHADERS
from polykiln.synth.smoke.portraits import Portraits, Sitting
from polykiln.synth.smoke.pressure import Dispatch, run
from polykiln.synth.smoke.projection import Projection, divergence_norm

FILL, LEAST_CUT, LEAST_SPEED_UP, MOST_WISP_MS = 0.1, 100, 3, 0.5
# Of fresh smoke. Whatever such smoke encloses counts as the plume.
FAINTEST = 0.01
DIVERGENCE = Path(__file__).with_name("smoke_divergence.wgsl")
SCENE = "[sky]\n[ground]\nsize = 2000\n[[smoke]]\n"


def plume(gpu, side):
    """Its velocities before they are projected, and the share of the grid that it fills."""
    flow = SmokeTable(size=(12, 12), resolution=side).settings(Site(Shelf())).flow
    steps, commands = steps_per_crossing(flow), Commands(gpu)
    fluid = Fluid(gpu, flow, steps)
    portraits = Portraits(gpu, [(fluid, fluid)], (256, 256), is_water=False)
    fluid.run_until(commands, steps // 4, Life(0, 0, 1e9))
    filled = 0.0
    while filled < FILL and fluid.age < 4 * steps:
        with commands.frame(), commands.computing("step") as work:
            fluid.step(work)
            portraits.portray(work, 0, [Sitting(fluid.age, 1, 1), Sitting()])
        filled = binary_fill_holes(gpu.read_layer(portraits.texture, np.float16)[..., 0] > FAINTEST).mean()
    return fluid.grid, fluid.projection.read("moved"), filled


def timed(gpu, passes, repeats):
    commands, times = Commands(gpu), []
    for _ in range(repeats):
        with commands.frame():
            for name, dispatches in passes.items():
                with commands.computing(name) as work:
                    run(work, dispatches)
        times.append(commands.milliseconds())
    return {name: np.percentile([each[name] for each in times[repeats // 4 :]], (50, 99)) for name in passes}


def compare(gpu, side, repeats):
    """Returns the adaptive projection's cut, and its speed-up."""
    grid, moved, filled = plume(gpu, side)
    before, cuts, solves = divergence_norm(moved), [], []
    print(f"{side} x {side}, {filled:.1%} filled")
    projections = {name: Projection(gpu, grid, adapts=name == "adaptive") for name in ("adaptive", "uniform")}
    passes = {}
    for name, projection in projections.items():
        gpu.write(projection.resources["moved"], moved)
        plain = program_of(gpu, *projection.solver.parts, SHADERS / "outflow.wgsl", DIVERGENCE)
        groups = groups_for(grid.width // 2, 16), groups_for(grid.height // 2, 8)
        diverge = Dispatch(plain, "diverge", plain.bind(**projection.resources), groups)
        # Timing it twice over tells its own time from the timer's, which stays in the solve's.
        passes |= {f"{name} once": [diverge], f"{name} twice": [diverge] * 2}
        passes |= {f"{name} solve": projection.dispatches[:-1], f"{name} gradient": projection.dispatches[-1:]}
    # Both in every frame, since a GPU's clock drifts.
    times = {name: median for name, (median, _) in timed(gpu, passes, repeats).items()}
    for name, projection in projections.items():
        divergence = times[f"{name} twice"] - times[f"{name} once"]
        cuts.append(before / divergence_norm(projection.read()))
        solves.append(times[f"{name} solve"] - divergence)
        print(
            f"  {name:8} {projection.solver.active_share():4.0%} of tiles, cuts {cuts[-1]:4.0f}-fold; in ms: "
            f"solve {solves[-1]:.3f}, divergence {divergence:.3f}, gradient {times[f'{name} gradient']:.3f}"
        )
    # Where the uniform solve leaves less, it is charged only for the digits that both reached.
    speed_up = solves[1] * min(math.log(cuts[0]) / math.log(cuts[1]), 1) / solves[0]
    print(f"  at an equal residual, the adaptive solve is {speed_up:.2f} times as fast")
    return cuts[0], speed_up


def wisp(gpu, size, frames, pictures):
    """Returns the 99th percentile of a frame's cost. The clock runs through the time when two generations overlap."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "scene.toml").write_text(SCENE)
        renderer = Renderer(gpu, load_setting(file, ViewingOptions(), Shelf()).world, size)
    rows = []
    for frame in range(-1, frames):
        turn = 2 * math.pi * frame / frames
        view = View(np.array([18 * math.sin(turn), 3, 18 * math.cos(turn)]), np.array([0, 5.0, 0]), 36)
        renderer.draw(view, (frame + 1) / 60)
        statistics = renderer.statistics()
        own = {name: ms for name, ms in statistics.gpu_ms.items() if name.startswith("smoke")}
        rows.append(own | {"all smoke": sum(own.values()), "CPU, whole frame": statistics.cpu_ms})
        if pictures and frame >= 0 and frame % math.ceil(frames / 3) == 0:
            pictures.mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(renderer.pixels()).save(pictures / f"smoke-{frame}.png", compress_level=1)
    print(f"A default wisp as tall as {size[0]}x{size[1]}, at 60 frames a second")
    for name in rows[0]:
        times = [row[name] for row in rows[1:]]
        print(
            f"  {name}: mean {np.mean(times):.3f} ms, median {np.median(times):.3f}, p99 {np.percentile(times, 99):.3f}"
        )
    return np.percentile([row["all smoke"] for row in rows[1:]], 99)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="1920x1080")
    parser.add_argument("--frames", type=int, default=900)
    parser.add_argument("--grids", type=int, nargs="+", default=[256, 512, 1024, 2048, 4096])
    parser.add_argument("--pictures", type=Path)
    arguments, gpu = parser.parse_args(), shared_gpu()
    print(gpu.name)
    cuts, speed_ups = zip(*(compare(gpu, side, min(arguments.frames, 60)) for side in arguments.grids), strict=True)
    cost = wisp(gpu, tuple(map(int, arguments.size.split("x"))), arguments.frames, arguments.pictures)
    targets = Targets()
    targets.at_least("the least cut in divergence", min(cuts), LEAST_CUT)
    targets.at_least("the speed-up on the largest grid", speed_ups[-1], LEAST_SPEED_UP)
    targets.at_most("a wisp's 99th percentile, in ms", cost, MOST_WISP_MS)
    targets.finish()


if __name__ == "__main__":
    main()
