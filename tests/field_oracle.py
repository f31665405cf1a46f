"""Random distance fields, and what a mesh of one must be like."""

import random

import numpy as np
import trimesh
from caverns import open_edges_of

from polykiln.pipeline.fields.parsing import parse_field
from polykiln.synth.sdf.meshing import mesh_field


def meshed(*edits, resolution=48, **keys):
    made = mesh_field(parse_field({"edits": list(edits), "resolution": resolution} | keys))
    mesh = trimesh.Trimesh(made.positions + made.origin, made.faces, process=False)
    mesh.metadata |= {"colors": made.colors, "cell": made.cell}
    return mesh


def assert_closed_and_manifold(mesh):
    """Each edge has one triangle each way, and one walk round a vertex meets all of its triangles."""
    assert not len(open_edges_of(np.asarray(mesh.faces)))
    assert np.bincount(mesh.faces.ravel(), minlength=len(mesh.vertices)).all()


def random_edits(seed, count=6):
    return _edits(random.Random(seed), count, depth=2)


def _edits(rng, count, depth):
    return [_edit(rng, depth, is_first=not number) for number in range(count)]


def _edit(rng, depth, is_first):
    def several(low, high, count=3):
        return [rng.uniform(low, high) for _ in range(count)]

    a, b, c = several(0.15, 0.7)
    star = [[radius * np.cos(turn), radius * np.sin(turn)] for turn, radius in enumerate(several(0.2, 0.7, 6))]
    shapes = {
        "sphere": {"radius": a},
        "ellipsoid": {"radii": [a, b, c / 3]},
        "box": {"size": [a, 2 * b, 2 * c], "rounding": rng.choice([0, 0.05])},
        "cylinder": {"radius": a, "height": b},
        "cone": {"radius": a, "height": 2 * b},
        "torus": {"radius": a, "tube_radius": b / 3},
        "stroke": {"points": [several(-0.6, 0.6) for _ in range(3)], "radius": [a / 2, b / 9], "smooth": c > 0.5},
        "lathe": {"points": [[a, -0.5], [b, 0], [c, 0.5]]},
        "extrusion": {"points": star, "thickness": a},
    }
    name = rng.choice(list(shapes))
    edit = {"edits": _edits(rng, 3, depth - 1)} if depth and rng.random() < 0.2 else {"shape": name} | shapes[name]
    edit |= {"position": several(-0.4, 0.4), "rotation": several(-180, 180)}
    noise = {"kind": rng.choice(["perlin", "veins", "cells", "cracks"]), "size": a, "octaves": rng.randint(1, 3)}
    extras = {
        "blend": rng.uniform(0, 0.3),
        "color": several(0, 1),
        "scale": [-a - 0.6, b + 0.6, c + 0.6],
        "noise": noise | {"depth": rng.uniform(-0.04, 0.04), "color": several(0, 1)},
        "hollow": rng.uniform(0.03, 0.2),
        "mirror": rng.choice("xyz"),
        "repeat": {"count": 3, "around": "y", "step": [0, 0.1, 0]},
    }
    edit |= {key: value for key, value in extras.items() if rng.random() < (0.6 if key in ("blend", "color") else 0.2)}
    op = "add" if is_first else rng.choice(["add", "add", "add", "subtract", "intersect", "paint", "emboss", "engrave"])
    needs = {"paint": {"color": several(0, 1)}, "emboss": {"depth": b / 5}, "engrave": {"depth": b / 5}}
    return edit | {"op": op} | needs.get(op, {})
