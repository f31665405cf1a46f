"""Meshes fields of 500 edits at 1024 cubed, against five reference builds of the dragon in the same run.

Each time is a whole `polykiln convert` to PLY. Another process then reads that with trimesh, and checks it.
"""

import json
import math
import random
import sys
import tempfile
from pathlib import Path

from harness import POLYKILN, Targets, build, median_run, print_row, reference_flags, run, source_of

EDITS, EFFECTIVE_RESOLUTION = 500, 1024
# The grid covers a bound on the solid, which may be up to a per cent loose. The check measures what came of it.
RESOLUTION = 1036


def point(rng, radius):
    direction = [rng.gauss(0, 1) for _ in range(3)]
    return [radius * each / math.hypot(*direction) for each in direction]


def primitive(rng, size):
    sizes = [size * rng.uniform(0.5, 1) for _ in range(3)]
    shape = rng.choice(
        [
            {"shape": "sphere", "radius": sizes[0]},
            {"shape": "ellipsoid", "radii": sizes},
            {"shape": "box", "size": [1.5 * each for each in sizes]},
            {"shape": "cylinder", "radius": 0.7 * sizes[0], "height": 2 * sizes[1]},
            {"shape": "cone", "radius": sizes[0], "height": 2 * sizes[1]},
            {"shape": "torus", "radius": sizes[0], "tube_radius": 0.3 * sizes[1]},
        ]
    )
    return shape | {"rotation": [rng.uniform(-180, 180) for _ in range(3)], "color": [rng.random() for _ in range(3)]}


def blends(rng, number):
    """Large shapes that overlap by the dozen, with wide blends."""
    op = "subtract" if number % 5 == 4 else "add"
    place = point(rng, 0.7 * rng.random() ** (1 / 3))
    return primitive(rng, 0.3) | {"op": op, "position": place, "blend": rng.uniform(0.03, 0.12)}


def noise(rng, number):
    """Boulders, each with three octaves of its own noise."""
    kind = ("perlin", "perlin", "veins", "cells")[number % 4]
    rough = {"kind": kind, "size": 0.15, "depth": 0.004 if kind == "veins" else 0.012, "octaves": 3, "seed": number}
    place = point(rng, 0.8 * rng.random() ** (1 / 3))
    return primitive(rng, 0.22) | {"position": place, "blend": 0.03, "noise": rough | {"color": "#302820"}}


def strokes(rng, number):
    """Small curved strokes, scattered through the whole cube."""
    place = [rng.uniform(-1, 1) for _ in range(3)]
    path = {"points": [point(rng, 0.1) for _ in range(4)], "radius": [0.025, 0.008], "smooth": True}
    return {"shape": "stroke", "position": place, "blend": 0.01, "color": [rng.random() for _ in range(3)]} | path


def edits_of(make):
    rng = random.Random(1)
    return [make(rng, number) for number in range(EDITS)]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + "}"
    return json.dumps(value)


def write_field(path, edits, resolution):
    path.write_text(f"resolution = {resolution}\nedits = [\n" + "".join(f"{toml(each)},\n" for each in edits) + "]\n")
    return path


def check(path):
    """Every edge has one triangle each way, and the triangles round each vertex make one fan."""
    import numpy as np
    import trimesh
    from scipy.sparse import csgraph, csr_array

    with Path(path).open("rb") as file:
        mesh = trimesh.exchange.ply.load_ply(file)
    vertices, faces = np.array(mesh["vertices"]), np.array(mesh["faces"], np.int32)
    del mesh
    # Each quad covers one square cell, as seen along the edge that it crosses, so the three projections give the cell.
    sides = (np.diff(vertices[some].astype(float), axis=1) for some in np.array_split(faces, 100))
    cell = math.sqrt(sum(np.abs(np.cross(each[:, 0], each[:, 1])).sum() for each in sides) / len(faces))

    def sorted_edges(starts, ends):
        keys = starts.ravel().astype(np.int64) << 32 | ends.ravel()
        order = np.argsort(keys).astype(np.int32)
        keys.sort()
        return keys, order

    keys, order = sorted_edges(faces, np.roll(faces, -1, axis=1))
    back, order_back = sorted_edges(np.roll(faces, -1, axis=1), faces)
    faulty = int((keys != back).sum() + (keys[1:] == keys[:-1]).sum())
    del keys, back
    # An edge's twin arrives at its start, so the corner after the twin is at the same vertex.
    following = np.empty_like(order)
    following[order] = order_back - order_back % 3 + (order_back + 1) % 3
    links = csr_array((np.ones(len(order)), following, np.arange(len(order) + 1, dtype=np.int32)))
    fans = csgraph.connected_components(links, connection="strong")[0]
    faults = {"faulty_edges": faulty, "pinched_vertices": abs(int(fans) - len(vertices))}
    print(json.dumps({"triangles": len(faces), "resolution": float(np.ptp(vertices, axis=0).max()) / cell} | faults))


def main():
    targets = Targets()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        builds = [build(source_of("dragon"), folder, *reference_flags(), "--no-cache") for _ in range(4)]
        limit = 5 * median_run(builds[1:]).seconds
        run(*POLYKILN, "convert", write_field(folder / "warm.sdf.toml", edits_of(blends), 32), folder / "field.ply")
        print_row("Field", "Triangles", "Cells across", "Seconds", "Five dragons", "Peak GB")
        for make in (blends, noise, strokes):
            source = write_field(folder / "field.sdf.toml", edits_of(make), RESOLUTION)
            timed = run(*POLYKILN, "convert", source, folder / "field.ply")
            found, label = run(sys.executable, __file__, folder / "field.ply").json, make.__name__
            print_row(label, f"{found['triangles']:,}", found["resolution"], timed.seconds, limit, timed.peak_gb)
            targets.at_most(f"{label}: seconds", timed.seconds, limit)
            targets.at_most(f"{label}: peak GB", timed.peak_gb, 4)
            targets.at_least(f"{label}: cells across", found["resolution"], EFFECTIVE_RESOLUTION)
            targets.at_most(f"{label}: open or non-manifold edges", found["faulty_edges"], 0)
            targets.at_most(f"{label}: non-manifold vertices", found["pinched_vertices"], 0)
    targets.finish()


if __name__ == "__main__":
    check(sys.argv[1]) if sys.argv[1:] else main()
