"""The terrain mesher beside Delatin, with an independent check of both bounds.

    pip install pydelatin
    python benchmarks/terrain_mesh.py [HEIGHTS.png] [--errors 1,5,20] [--cell-size 66.23,92.6] [--runs 3]

Both are timed from heights in memory to vertices and triangles. Our mesh is checked as terrain.glb holds it.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import PIL.Image
from harness import SHARED, Targets, print_row
from pydelatin import Delatin

from polykiln.compiler.terrain.mesh.stage import Relief, mesh_relief
from polykiln.core.parallel import thread_count, using_threads
from polykiln.core.terrain import Grid, Raster, Terrain
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.terrain.exports import export_terrain

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from height_oracle import Glb, areas_from_above, errors_at_samples, least_angles_deg

SLIVER_DEG = 5


def timed(work, runs):
    """The least seconds, by the clock and of CPU time, and the result."""
    times = []
    for _ in range(runs):
        start = time.perf_counter(), time.process_time()
        result = work()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return *np.min(times, axis=0).tolist(), result


def delatin(heights, bound):
    mesh = Delatin(heights, max_error=bound)
    return mesh.vertices, mesh.triangles


def exported(relief, bound):
    terrain = Terrain(grid=relief.grid, read_tile=None, tile_heights=())
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"outputs": ["glb"], "max_error": bound, "scratch": Path(scratch), "observer": Observer()}
        return Glb(export_terrain(terrain, relief.heights, None, [], None, **settings).files["terrain.glb"])


def judged(positions, faces, heights, cell_size):
    """The greatest error, which is infinite if a sample is not covered; its RMS; and the percentage of slivers."""
    errors = np.nan_to_num(errors_at_samples(positions, faces, heights, cell_size), nan=np.inf)
    slivers = least_angles_deg(positions / (cell_size[0], 1, cell_size[1]), faces) < SLIVER_DEG
    return float(errors.max()), float(np.sqrt(np.mean(errors**2))), float(100 * slivers.mean())


def compare(heights, cell_size, bound, runs, targets):
    relief = Relief(Grid(*heights.shape, cell_size), Raster.of(heights))
    ours = exported(relief, bound)
    seconds, _, _ = timed(lambda: mesh_relief(relief, bound), runs)
    with using_threads(1):
        alone = timed(lambda: mesh_relief(relief, bound), runs)[:2]
    *peer_seconds, (vertices, faces) = timed(lambda: delatin(heights, bound), runs)
    # It counts rows from the bottom, in cells, which float32 holds exactly.
    positions = np.column_stack([vertices[:, 0], vertices[:, 2], len(heights) - 1 - vertices[:, 1]])
    quality = judged(ours.positions, ours.faces, heights, cell_size)
    print_row(bound, "polykiln", len(ours.faces), *quality, *alone, seconds)
    print_row(bound, "Delatin", len(faces), *judged(positions, faces, heights, (1, 1)), *peer_seconds, "")
    targets += [
        (f"error at {bound:g} m", quality[0], bound),
        (f"flat or upside-down triangles at {bound:g} m", (areas_from_above(ours.positions, ours.faces) <= 0).sum(), 0),
        (f"triangles at {bound:g} m, over Delatin's", len(ours.faces) / len(faces), 1),
        (f"time on one thread at {bound:g} m, over Delatin's", alone[0] / peer_seconds[0], 2),
    ]


def main():
    def numbers(text):
        return tuple(map(float, text.split(",")))

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("heights", nargs="?", default=SHARED / "corpus" / "terrain" / "srtm_N44W072_16bit.png")
    parser.add_argument("--errors", type=numbers, default="1,5,20")
    parser.add_argument("--cell-size", type=numbers, default="66.23,92.6")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    heights, figures = np.asarray(PIL.Image.open(options.heights), np.float32), []
    print_row(
        *("Bound, m", "Mesher", "Triangles", "Greatest error, m", "RMS, m", f"Under {SLIVER_DEG} degrees, %"),
        *("One thread, s", "CPU, s", f"{thread_count()} threads, s"),
    )
    for bound in options.errors:
        compare(heights, options.cell_size, bound, options.runs, figures)
    targets = Targets()
    for figure in figures:
        targets.at_most(*figure)
    targets.finish()


if __name__ == "__main__":
    main()
