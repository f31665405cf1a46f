"""Time and memory to read each elevation format, to fill voids and to generate: `elevation.py [SIDE...]`."""

import functools
import json
import resource
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
from harness import run

from polykiln.compiler.terrain.voids import fill_voids
from polykiln.core.parallel import ranges
from polykiln.core.terrain import Raster, Window
from polykiln.formats.elevation import open_elevation
from polykiln.formats.scratch_raster import ScratchRaster
from polykiln.synth.terrain.generate import generate

FILES = "map.png", "striped.tif", "tiled.tif", "map.exr", "map.r16"


def hills(window):
    rows = np.arange(window.row, window.row + window.rows, dtype=np.float32)[:, None]
    columns = np.arange(window.column, window.column + window.columns, dtype=np.float32)
    return 2000 + 900 * np.sin(rows / 700) * np.cos(columns / 900) + 40 * np.sin(rows / 31) * np.sin(columns / 23)


def write(path, side):
    import OpenImageIO as oiio
    import rasterio

    strips = ((top, hills(Window(top, 0, end - top, side)).astype(np.uint16)) for top, end in ranges(side, 256))
    if path.suffix == ".tif":
        profile = {"dtype": "uint16", "compress": "deflate", "zlevel": 1, "tiled": path.stem == "tiled"}
        with (
            warnings.catch_warnings(action="ignore"),
            rasterio.open(path, "w", "GTiff", side, side, 1, **profile) as tif,
        ):
            for top, values in strips:
                tif.write(values, 1, window=((top, top + len(values)), (0, side)))
    elif path.suffix == ".r16":
        with path.open("wb") as file:
            for _, values in strips:
                values.tofile(file)
    else:
        image = oiio.ImageOutput.create(str(path))
        spec = oiio.ImageSpec(side, side, 1, "float" if path.suffix == ".exr" else "uint16")
        spec.attribute("png:compressionLevel", 1)
        image.open(str(path), spec)
        for top, values in strips:
            for row, line in enumerate(values.astype("f4" if path.suffix == ".exr" else "u2"), top):
                image.write_scanline(row, 0, line)
        image.close()


def measure(job, side, folder):
    """Decoders run in a child, so its time and its peak are added."""
    new_raster = functools.partial(ScratchRaster, folder)
    start, cpu_start = time.perf_counter(), time.process_time()
    if job in FILES:
        open_elevation(folder / job, scratch=folder)
    elif job == "generate":
        generate(side, side, (2, 2), min(0.3 * side, 3000), 0, 1, new_raster)
    else:
        share = {"no voids": 0, "a third void": 1 / 3}[job]

        def read(window):
            columns = np.arange(window.column, window.column + window.columns)
            return np.where(columns * 3 / side % 1 < share, np.nan, hills(window))

        heights = Raster((side, side), read)
        fill_voids(heights, "auto", new_raster)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu_start
    children = psutil.Process().children()
    cpu += sum(sum(child.cpu_times()[:2]) for child in children)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for child in children:
        peak += int(Path(f"/proc/{child.pid}/status").read_text().split("VmHWM:")[1].split()[0])
    print(json.dumps({"seconds": round(seconds, 2), "cpu_seconds": round(cpu, 2), "peak_mb": peak >> 10}))


def main(sides):
    for side in sides:
        for job in (*FILES, "no voids", "a third void", "generate"):
            with tempfile.TemporaryDirectory() as folder:
                if job in FILES:
                    run(sys.executable, __file__, "--write", job, side, folder)
                print(
                    f"{side:>6} {job:<13}",
                    run(sys.executable, __file__, "--measure", job, side, folder).json,
                    flush=True,
                )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--write", job, side, folder]:
            write(Path(folder, job), int(side))
        case ["--measure", job, side, folder]:
            measure(job, int(side), Path(folder))
        case sides:
            main([int(side) for side in sides] or [1025, 4097, 16_385])
