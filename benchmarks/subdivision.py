"""Big Guy to level 5 against OpenSubdiv, through Adobe's Lagrange: from a cage in memory to refined quads in memory."""

import argparse
import statistics
import sys
import time
from dataclasses import replace
from pathlib import Path

import lagrange
import numpy as np
from harness import SHARED, Targets, print_row

from polykiln.formats.reading import read_scene
from polykiln.geometry.subdivision.uniform import subdivide

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from opensubdiv_oracle import as_lagrange


def compare(mesh, levels, limit, runs):
    """The median seconds of each, taken in turns, and the greatest distance between their results."""
    surface, keywords = as_lagrange(mesh)
    keywords |= {"use_limit_surface": limit, "output_limit_normals": "normal" if limit else None}
    seconds = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        ours = subdivide(mesh, levels, limit=limit)
        middle = time.perf_counter()
        theirs = lagrange.subdivision.subdivide_mesh(surface, levels, **keywords)
        seconds.append((middle - start, time.perf_counter() - middle))
    gap = np.abs(ours.positions[ours.corners] - theirs.vertices[theirs.facets.ravel()]).max()
    return *map(statistics.median, zip(*seconds[1:], strict=True)), float(gap / np.ptp(mesh.positions, axis=0).max())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cage", type=Path, default=SHARED / "corpus/subd/cages/bigguy.obj")
    parser.add_argument("--levels", type=int, default=5)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    mesh, targets = read_scene(arguments.cage).meshes[0], Targets()
    bare = replace(mesh, uv_sets=())
    jobs = ("positions", bare, False), ("positions and UVs", mesh, False), ("limit positions and normals", bare, True)
    results = {name: compare(cage, arguments.levels, limit, arguments.runs) for name, cage, limit in jobs}
    print_row("Work", "polykiln, s", "OpenSubdiv, s", "Greatest gap, of its size")
    for name, result in results.items():
        print_row(name, *result)
    for name, (ours, theirs, gap) in results.items():
        targets.at_most(f"{name}: share of OpenSubdiv's time", ours / theirs, 1)
        targets.at_most(f"{name}: gap", gap, 1e-5)
    targets.finish()


if __name__ == "__main__":
    main()
