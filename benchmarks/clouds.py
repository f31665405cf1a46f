"""GPU time of the clouds, with a moving camera and clock, from below, within and above them."""

from dataclasses import replace

import numpy as np
from harness import Targets, flight_arguments, print_row

from polykiln.formats.png import encode_png
from polykiln.gpu.context import shared_gpu
from polykiln.runtime.framing import direction_of
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import Sun, View, World
from polykiln.synth.clouds.settings import Clouds
from polykiln.synth.sky.settings import Sky

TARGET_MS = 2.0
WHITE_SUN = 2.9, 2.9, 2.9
FPS, TURN_DEG_PER_SECOND, METRES_PER_SECOND = 60, 30.0, 60.0
# The clouds, the sun's azimuth and elevation, the camera's height, and its pitch. At 27 degrees it sees only sky.
CASES = {
    "cumulus": (Clouds(), (110, 40), 2, 27),
    "sunset": (Clouds(), (80, 3), 2, 20),
    "above": (Clouds(), (120, 25), 3600, -20),
    "within": (Clouds(), (110, 40), 2200, 0),
    "towering": (Clouds(thickness=5000), (110, 40), 2, 27),
    "overcast": (Clouds(coverage=1, thickness=900), (110, 40), 2, 27),
    "stratus": (Clouds(coverage=0.7, thickness=350), (110, 40), 2, 27),
}
# Without clouds, the first would not run, and the second only when the camera changes its height.
CAUSED = "nearness", "sky: light"
# These are given less those of the same flight under a clear sky.
WHOLES = "shade", "total", "CPU"


def flight(renderer, height, pitch, frames):
    """Each frame's milliseconds, by pass."""
    timings = []
    for frame in range(frames + 1):
        seconds = frame / FPS
        position = np.array([0.0, height, METRES_PER_SECOND * seconds])
        view = View(position, position + direction_of(TURN_DEG_PER_SECOND * seconds, pitch), 55.0)
        renderer.draw_settled(view, seconds)
        passes = renderer.statistics().gpu_ms
        timings.append({name: ms for name, ms in passes.items() if name.startswith("clouds") or name in CAUSED})
        timings[-1] |= {"all of those": sum(timings[-1].values()), "shade": passes["shade"], "total": passes["total"]}
        timings[-1]["CPU"] = renderer.cpu_ms
    return timings[1:]


def main():
    arguments = flight_arguments(__doc__)
    gpu, targets, size = shared_gpu(), Targets(), tuple(arguments.size)
    print(gpu.name)
    for number, (case, (clouds, sun, height, pitch)) in enumerate(CASES.items()):
        world = World((), Sun(tuple(direction_of(*sun)), WHITE_SUN), exposure=1.6, sky=Sky(), clouds=clouds)
        renderer = Renderer(gpu, world, size)
        if number == 0:
            flight(renderer, height, pitch, arguments.frames)  # until the GPU's clocks have risen
        clear = flight(Renderer(gpu, replace(world, clouds=None), size), height, pitch, min(arguments.frames, 30))
        timings = flight(renderer, height, pitch, arguments.frames)
        for name in WHOLES:
            without = np.median([each[name] for each in clear])
            for each in timings:
                each[f"more in {name}"] = each.pop(name) - without
        print_row(case, "median ms", "p99 ms")
        for name in dict.fromkeys(name for each in timings for name in each):
            print_row(name, *np.percentile([each.get(name, 0.0) for each in timings], [50, 99]).tolist())
        for name in ("all of those", "more in total"):
            targets.at_most(f"{case}, {name}, median ms", np.median([each[name] for each in timings]), TARGET_MS)
        if arguments.pictures and number < 3:
            arguments.pictures.mkdir(parents=True, exist_ok=True)
            (arguments.pictures / f"clouds_{case}.png").write_bytes(encode_png(renderer.pixels()))
    targets.finish()


if __name__ == "__main__":
    main()
