"""The simplifier alone, with and without its fitting, beside meshoptimizer on the same arrays."""

import statistics
import tempfile
import time
from pathlib import Path

from harness import CLEAN_INPUTS, SHARED, Targets, checks, print_row, run, source_of

from polykiln.compiler.clean import clean
from polykiln.compiler.simplify import simplify
from polykiln.formats.reading import read_scene
from polykiln.pipeline.flatten import flatten

TRIANGLES, REPEATS = 10_000, 5


def our_seconds(mesh, draft=False):
    start = time.perf_counter()
    simplify(mesh, triangles=TRIANGLES, draft=draft)
    return time.perf_counter() - start


def meshoptimizer_seconds(mesh):
    """Less the time that Node takes to start and reduce a single triangle."""

    def seconds(positions, faces, goal):
        script = SHARED / "peers" / "meshopt_reduce.mjs"
        with tempfile.TemporaryDirectory() as folder:
            arrays = Path(folder) / "arrays"
            arrays.write_bytes(positions.tobytes() + faces.tobytes())
            with arrays.open("rb") as stdin:
                return run("node", script, checks() / "node_modules", len(positions), goal, stdin=stdin).seconds

    return seconds(mesh.positions, mesh.faces, TRIANGLES) - seconds(mesh.positions[:3], mesh.faces[:1] % 3, 1)


def main():
    targets = Targets()
    print_row("input", "triangles", "collapses and fit", "collapses alone", "meshoptimizer")
    for name in CLEAN_INPUTS:
        flat = flatten(read_scene(source_of(name)), rotation=None)
        mesh = clean(flat.mesh, flat.materials, crease_angle_deg=None).mesh
        turns = [(our_seconds(mesh), our_seconds(mesh, True), meshoptimizer_seconds(mesh)) for _ in range(REPEATS)]
        ours, unfitted, theirs = map(statistics.median, zip(*turns, strict=True))
        print_row(name, len(mesh.faces), ours, unfitted, theirs)
        targets.at_least(f"{name}: times faster than meshoptimizer", theirs / ours, 1)
    targets.finish()


if __name__ == "__main__":
    main()
