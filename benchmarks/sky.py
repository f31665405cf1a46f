"""GPU time of the sky, with a camera that climbs so fast that every frame remakes a physical sky's tables."""

from dataclasses import replace

import numpy as np
from harness import Targets, flight_arguments, print_row

from polykiln.formats.png import encode_png
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.viewing.description import GroundTable
from polykiln.pipeline.viewing.models import ground_scene
from polykiln.pipeline.viewing.outdoors import OUTDOOR_EXPOSURE
from polykiln.runtime.framing import direction_of
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import Placement, Sun, View, World
from polykiln.synth.sky.settings import Sky

TARGET_MS = 0.5
# The model, the sun's elevation, the camera's first height and its pitch, and whether a ground is drawn and hazed.
CASES = {
    "sunset": ("physical", 2, 300, 8, False),
    "orbit": ("physical", 12, 250_000, -25, False),
    "twilight": ("physical", -6, 100, 15, False),
    "hazed ground": ("physical", 46, 100, -35, True),
    "analytic": ("analytic", 46, 100, -35, True),
}
# A frame's climb, as a share of the height plus 500 m. The tables lie 0.005 apart.
CLIMB = 0.0051


def flights(renderers, height, pitch, frames):
    """For each, milliseconds by pass in every frame but the first. They take turns, to meet the same clock rates."""
    timings = [[] for _ in renderers]
    for frame in range(frames + 1):
        position = np.array([0.0, (height + 500) * (1 + CLIMB) ** frame - 500, 0.0])
        view = View(position, position + 1000 * direction_of(25 * frame / frames, pitch), 55.0)
        for renderer, own in zip(renderers, timings, strict=True):
            renderer.draw(view, frame / 60)
            own.append(renderer.statistics().gpu_ms | {"CPU": renderer.cpu_ms})
    return [{name: np.array([each[name] for each in own[1:]]) for name in own[-1]} for own in timings]


def main():
    arguments = flight_arguments(__doc__)
    gpu, targets, size = shared_gpu(), Targets(), tuple(arguments.size)
    print(gpu.name)
    for number, (case, (model, elevation, height, pitch, has_ground)) in enumerate(CASES.items()):
        # Where none is wanted, one too small to see gives the frame without a sky something to draw.
        ground = Placement(ground_scene(GroundTable(size=100_000 if has_ground else 0.001)))
        sun = Sun(tuple(direction_of(40, elevation)), (2.9, 2.9, 2.9), casts_shadows=False)
        plain = World((ground,), sun, exposure=OUTDOOR_EXPOSURE)
        renderer = Renderer(gpu, replace(plain, sky=Sky(model)), size)
        without, times = flights([Renderer(gpu, plain, size), renderer], height, pitch, arguments.frames)
        own = {name: times[name] for name in times if name.startswith("sky")}
        own["more in shade"] = times["shade"] - without["shade"]
        own["all of those"] = sum(own.values())
        own |= {f"more in {name}": times[name] - without[name] for name in ("total", "CPU")}
        print_row(case, "median ms", "p99 ms")
        for name, each in own.items():
            print_row(name, *np.percentile(each, [50, 99]).tolist())
        targets.at_most(f"{case}, median ms", np.median(own["all of those"]), TARGET_MS)
        if arguments.pictures and number < 3:
            arguments.pictures.mkdir(parents=True, exist_ok=True)
            (arguments.pictures / f"sky_{case}.png").write_bytes(encode_png(renderer.pixels()))
    targets.finish()


if __name__ == "__main__":
    main()
