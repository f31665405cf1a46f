"""The judge's scores on a kitbash, on dirty CAD, and on a heap of boxes."""

import json
import struct
import tempfile
from pathlib import Path

import numpy as np
import trimesh
from harness import Targets, build, checks, judge, print_row, reference_flags, source_of
from scipy.spatial.transform import Rotation

SCORES = ("triangles", "normal_deg", "silhouette_pct", "backface_pct", "colour_err")
# On the motorbike, from the judge's baselines.
BLENDERS_SILHOUETTE_PCT = 0.596


def heap(path, count=2000):
    """Unit boxes, turned at random, in a mound so dense that they run into each other."""
    random, box = np.random.default_rng(0), trimesh.creation.box()
    directions = Rotation.random(count, random_state=1).apply([0, 1, 0])
    centers = directions * 9 * np.cbrt(random.random((count, 1)))
    centers[:, 1] = np.abs(centers[:, 1])
    corners = box.vertices @ Rotation.random(count, random_state=2).as_matrix() + centers[:, None]
    faces = box.faces + len(box.vertices) * np.arange(count)[:, None, None]
    trimesh.Trimesh(corners.reshape(-1, 3), faces.reshape(-1, 3), process=False).export(path)
    return path


def draw_calls(path):
    data = path.read_bytes()
    document = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    return sum(len(document["meshes"][node["mesh"]]["primitives"]) for node in document["nodes"] if "mesh" in node)


def main(folder):
    motorbike = {"silhouette_pct": BLENDERS_SILHOUETTE_PCT, "backface_pct": 0.1}
    merging = "--merge", "--triangles", 30_000, "--texture-size", 4096, "--lods", 1
    jobs = {
        "motorbike": (source_of("motorbike"), reference_flags(), motorbike | {"normal_deg": 7}),
        "motorbike, faceted": (
            source_of("motorbike"),
            (*reference_flags(), "--crease-angle", 0),
            motorbike | {"normal_deg": 4},
        ),
        "tokyo": (checks() / "inputs/tokyo.glb", merging, {"silhouette_pct": 0.5, "colour_err": 4, "draw_calls": 3}),
        "heap": (
            heap(folder / "heap.ply"),
            ("--triangles", 500, "--lods", 1),
            {"silhouette_pct": 10, "triangles": 500},
        ),
    }
    targets = Targets()
    print_row("job", "seconds", "draw calls", *SCORES)
    for name, (source, flags, limits) in jobs.items():
        timed, result = build(source, folder / "out", "--no-cache", *flags), folder / "out" / f"{source.stem}.glb"
        scores = judge(source, result, "--flat") | {"draw_calls": draw_calls(result)}
        print_row(name, timed.seconds, scores["draw_calls"], *(scores[score] for score in SCORES))
        for score, limit in limits.items():
            targets.at_most(f"{name}: {score}", scores[score], limit)
    targets.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
