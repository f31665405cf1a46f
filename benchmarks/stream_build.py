"""`build --as stream`: time, memory, size and the honesty of its errors, beside meshoptimizer's share of such work."""

import resource
import sys
import tempfile
from pathlib import Path

from harness import Targets, build, checks, print_row, run, source_of

INPUTS = ("dragon", "head_painted", "motorbike", "dragon_14m")
LARGE, MOST_BYTES_PER_TRIANGLE, MOST_GB, MOST_ERROR_RATIO = "dragon_14m", 14, 3, 2


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def meshoptimizer_seconds(name, folder):
    """In processes of their own, which keeps this one small."""
    arrays = Path(folder) / "arrays"
    vertices = run(sys.executable, __file__, "--dump", source_of(name), arrays).json
    script = Path(__file__).with_name("meshopt_levels.mjs")
    return run("node", script, checks() / "node_modules", arrays, vertices).json


def dump(source, arrays):
    from polykiln.compiler.clean import clean
    from polykiln.formats.reading import read_scene
    from polykiln.pipeline.flatten import flatten

    flat = flatten(read_scene(Path(source)))
    mesh = clean(flat.mesh, flat.materials).mesh
    Path(arrays).write_bytes(mesh.positions.tobytes() + mesh.faces.tobytes())
    print(len(mesh.positions))


def main(names):
    targets, reports = Targets(), {}
    columns = "seconds", "CPU seconds", "peak GB", "bytes a triangle", "pages", "depth", "meshoptimizer, 1 thread"
    print_row("input", "triangles", *columns)
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            source, before = source_of(name), cpu_seconds()
            done = build(source, folder, "--as", "stream", "--maps", "none", "--no-cache", "--json")
            cpu, stream = cpu_seconds() - before, done.json["stream"]
            # WebAssembly's memory does not hold the large one.
            theirs = "-" if name == LARGE else meshoptimizer_seconds(name, folder)
        sizes = stream["bytes_per_triangle"], stream["pages"], stream["depth"]
        print_row(name, done.json["source_triangles"], done.seconds, cpu, done.peak_gb, *sizes, theirs)
        reports[name] = stream, done.peak_gb
    for name, (stream, peak_gb) in reports.items():
        ratio = max(cut["surface_distance"]["max"] / cut["error"] for cut in stream["cuts"])
        targets.at_most(f"{name}: measured over allowed error", ratio, MOST_ERROR_RATIO)
        if name == LARGE:
            targets.at_most(f"{name}: bytes a triangle", stream["bytes_per_triangle"], MOST_BYTES_PER_TRIANGLE)
            targets.at_most(f"{name}: peak GB", peak_gb, MOST_GB)
    targets.finish()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--dump"]:
        dump(*sys.argv[2:])
    else:
        main(sys.argv[1:] or INPUTS)
