"""Carves a cave on maps of three cell sizes, then flies into it and times each new choice of blocks and its mesh."""

import sys
import time
from pathlib import Path

import numpy as np
from harness import Targets, print_row

from polykiln.compiler.terrain.caves.carving import carve_caves
from polykiln.geometry.terrain.caves.choosing import choice_of, split_for
from polykiln.geometry.terrain.caves.meshes import assemble
from polykiln.geometry.terrain.caves.volume import ROW_WORDS, volume_of
from polykiln.geometry.terrain.surface import Surface
from polykiln.pipeline.terrain.cave_tables import CaveTable, hollows_of

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from terrains import terrain_of

SIDE = 750
TUNNEL = CaveTable(points=((280.0, 300.0), (330.0, 310.0), (370.0, 290.0)), radius=(4.0, 4.0, 9.0))
# Half a pixel of 1,080, in a view of 60 degrees.
ERROR_SLOPE = np.tan(np.radians(30)) / 1080
REMAKE_MS = 2.0


def hillside(cell_size):
    z, x = np.mgrid[: int(SIDE / cell_size) + 1, : int(SIDE / cell_size) + 1] * cell_size
    heights = 100 + 22 * np.tanh((x - 300) / 35) + 4 * np.sin(z / 23) * np.cos(x / 31)
    return terrain_of(np.float32(heights), (cell_size, cell_size))


def flight(cave, grid):
    """The triangles, and the milliseconds to choose and to mesh, at each of its cameras."""
    volume, rows = volume_of(cave, grid), []
    rim, room = volume.rims[cave.rim_bits], len(volume.triangles)
    vertices, triangles = np.ones((room, ROW_WORDS), np.int32), np.ones((room, 3), np.int32)
    for distance in np.geomspace(2000, 1, 200):
        start = time.thread_time()
        is_split = split_for(volume.tree, (330 - distance, 90 + distance / 5, 305), ERROR_SLOPE)
        chosen = time.thread_time()
        choice = choice_of(volume.tree, is_split)
        count = choice.triangle_count + len(rim)
        assemble(volume, choice, rim, vertices, triangles[:count], 0)
        rows.append((count, 1000 * (chosen - start), 1000 * (time.thread_time() - chosen)))
    return np.array(rows[1:])


def main():
    targets, hollows = Targets(), hollows_of([TUNNEL])
    carve_caves(Surface(small := hillside(30.0)), small.grid, hollows, 0)
    print_row("Cells, m", "Carving, s", "Arrays, MB", "Triangles at 2 km", "Within", "Choosing, ms", "Meshing, ms")
    for cell_size in (1.0, 30.0, 250.0):
        terrain = hillside(cell_size)
        start = time.perf_counter()
        (cave,) = carve_caves(Surface(terrain), terrain.grid, hollows, 0)
        seconds, size = time.perf_counter() - start, sum(each.nbytes for each in cave.arrays.values())
        rows = flight(cave, terrain.grid)
        _, choosing, meshing = np.percentile(rows, 99, axis=0)
        counts = (f"{count:,.0f}" for count in rows[[0, -1], 0])
        print_row(f"{cell_size:g}", f"{seconds:.1f}", f"{size / 1e6:.1f}", *counts, f"{choosing:.2f}", f"{meshing:.2f}")
        targets.at_most(f"99th percentile of a new mesh in ms, with cells of {cell_size:g} m", meshing, REMAKE_MS)
    targets.finish()


if __name__ == "__main__":
    main()
