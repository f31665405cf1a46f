"""A displaced asset against its source's own triangles, filling the frame's height. The targets are for an H100."""

import argparse
import gc
import statistics
from pathlib import Path

import numpy as np
import PIL.Image
from harness import Targets, print_row
from scipy import ndimage

from polykiln.formats.reading import read_scene
from polykiln.gpu.context import shared_gpu
from polykiln.runtime.framing import view_of
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import Placement, View, World

AZIMUTHS_DEG = 25, 115, 205, 295
WARM_UP_FRAMES = 5
STORED = "meshes", "patch tables", "displacement"


def filling_the_height(points, aspect, azimuth_deg):
    """Without the usual margin."""
    view = view_of(points, aspect, azimuth_deg)
    across, up, nearness = ((points - view.position) @ view.world_from_view).T
    slope = max((np.abs(up) / -nearness).max(), (np.abs(across) / aspect / -nearness).max())
    return View(view.position, view.target, float(np.degrees(2 * np.arctan(1.01 * slope))))


def measure(path, size, frames, error_pixels, views=None):
    """Its views, a mask and the statistics of the median frame for each, and its bytes on the GPU."""
    gpu = shared_gpu()
    gc.collect()
    renderer = Renderer(gpu, World((Placement(read_scene(path), level=0),), error_pixels=error_pixels), size)
    views = views or [filling_the_height(renderer.cast.outline(), size[0] / size[1], each) for each in AZIMUTHS_DEG]
    masks, medians = [], []
    for view in views:
        renderer.draw(view, mode="mask")
        masks.append(renderer.pixels()[:, :, 0] / 255)
        timed = []
        for _ in range(WARM_UP_FRAMES + frames if frames else 0):
            renderer.draw(view)
            timed.append(renderer.statistics())
        timed = sorted(timed[WARM_UP_FRAMES:], key=lambda each: each.gpu_ms["total"])
        medians.append(timed[frames // 2] if frames else renderer.statistics())
        passes = ", ".join(f"{name} {ms:.2f}" for name, ms in medians[-1].gpu_ms.items())
        print_row(path.name, medians[-1].triangles, medians[-1].cpu_ms, passes)
    return views, masks, medians, gpu.memory()


def silhouette_pixels(one, other):
    """Where the masks disagree: how far it is to the nearest pixel at which either shows what the other does here."""
    one, other = one > 0.6, other > 0.6
    reaches = [(one, other), (other, one), (~one, ~other), (~other, ~one)]
    return np.max([ndimage.distance_transform_edt(~target) * own for own, target in reaches], axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="such as dragon_14m.ply")
    parser.add_argument("asset", type=Path, help="what `build --as displaced` made of it")
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080))
    parser.add_argument("--frames", type=int, default=30, help="timed for each view; 0 compares silhouettes only")
    parser.add_argument("--error-pixels", type=float, default=World.error_pixels)
    parser.add_argument("--picture", type=Path, help="the masks, with what lies over a pixel apart in red")
    given, targets = parser.parse_args(), Targets()
    print(shared_gpu().name)
    print_row("file", "triangles", "CPU ms", "GPU ms")
    settings = tuple(given.size), given.frames, given.error_pixels
    views, source_masks, source_frames, _ = measure(given.source, *settings)
    _, masks, frames, memory = measure(given.asset, *settings, views)
    distances = np.array([silhouette_pixels(*pair) for pair in zip(source_masks, masks, strict=True)])
    outline = sum(np.count_nonzero((mask > 0.6) & ~ndimage.binary_erosion(mask > 0.6)) for mask in source_masks)
    print(
        f"Of {outline:,} pixels of outline, {(distances > 0).sum():,} differ, and {(distances > 1).sum():,} by over 1"
    )
    print({purpose: memory.get(purpose, 0) for purpose in (*STORED, "tessellated")})
    if given.picture:
        pixels = np.uint8(127 * np.stack([source_masks, masks, masks], axis=-1))
        pixels[distances > 1] = 255, 0, 0
        PIL.Image.fromarray(np.vstack(pixels)).save(given.picture)
    if given.frames:
        slow, quick = (statistics.mean(each.gpu_ms["total"] for each in run) for run in (source_frames, frames))
        targets.at_least("times faster than the source", slow / quick, 4)
    targets.at_most("greatest silhouette error, in pixels", distances.max(), 1)
    targets.at_most("MB for the base, patch tables and displacement", sum(memory.get(k, 0) for k in STORED) / 1e6, 10)
    targets.finish()


if __name__ == "__main__":
    main()
