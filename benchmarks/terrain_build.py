"""Time and peak memory of the whole of `polykiln terrain`, from RAW files of generated mountains.

    python benchmarks/terrain_build.py [--sides 2049 4097] [--folder DIR] [flags of the command]

A map of 16,385 samples a side needs 1.1 GB of disk for its source, and several more for scratch and outputs.
"""

import argparse
import functools
import shutil
import sys
import tempfile
from pathlib import Path

from harness import POLYKILN, Targets, print_row, run

CELL_SIZE, RELIEF_PER_SAMPLE, STRIP_ROWS = 2.0, 0.18, 256
MOST_GB = 4.0
# Of the time for a sample, from each side to the next.
MOST_GROWTH = 1.25


def write_source(side, path):
    from polykiln.core.terrain import Window
    from polykiln.formats.scratch_raster import ScratchRaster
    from polykiln.synth.terrain.generate import generate

    new_raster = functools.partial(ScratchRaster, path.parent)
    heights = generate(side, side, (CELL_SIZE, CELL_SIZE), RELIEF_PER_SAMPLE * side, 0, 1.0, new_raster).heights
    with path.open("wb") as file:
        for row in range(0, side, STRIP_ROWS):
            file.write(heights.read(Window(row, 0, min(STRIP_ROWS, side - row), side)).astype("<f4").tobytes())


def measure(side, folder, flags):
    source, output = folder / "map.r32", folder / "out"
    run(sys.executable, __file__, "--write", source, "--sides", side)
    result = run(
        *POLYKILN, "terrain", source, "-o", output, "--cell-size", CELL_SIZE, "--height-scale", 1, "--json", *flags
    )
    shutil.rmtree(output)
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--sides", type=int, nargs="+", default=[2049, 4097, 8193, 16385])
    parser.add_argument("--folder", type=Path, help="Where the files go. Default: the temporary folder.")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    arguments, flags = parser.parse_known_args()
    if arguments.write:
        return write_source(arguments.sides[0], arguments.write)
    targets, results = Targets(), {}
    print_row("Side", "Seconds", "For a million samples", "Peak GB", "World MB", "All files MB", "Stages")
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        measure(257, Path(folder), flags)  # which compiles kernels, paints materials and grows plants
        for side in sorted(arguments.sides):
            result = results[side] = measure(side, Path(folder), flags)
            files, seconds = result.json["files"], result.json["seconds"]
            sizes = files.get("terrain.pkterrain", 0) / 1e6, sum(files.values()) / 1e6
            stages = ", ".join(f"{stage} {value:.1f}" for stage, value in seconds.items())
            print_row(side, result.seconds, result.seconds / side**2 * 1e6, result.peak_gb, *sizes, stages)
    for smaller, side in zip([None, *results], results, strict=False):
        targets.at_most(f"peak GB at {side}", results[side].peak_gb, MOST_GB)
        if smaller:
            growth = results[side].seconds / results[smaller].seconds * (smaller / side) ** 2
            targets.at_most(f"time for a sample at {side}, against {smaller}", growth, MOST_GROWTH)
    return targets.finish()


if __name__ == "__main__":
    main()
