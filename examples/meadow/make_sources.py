"""Builds the props, and paints the density maps that scene.toml names, in the folder `sources` beside it."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

import polykiln

FOLDER = Path(__file__).parent / "sources"
MAP_SIDE = 512
RANDOM = np.random.default_rng(3)


def leaf(angle, reach, height, radius, color):
    way = np.array([np.sin(angle), 0, np.cos(angle)])
    points = [(reach * out * way + [0, height * up, 0]).tolist() for out, up in ((0.1, 0), (0.4, 0.6), (1, 1))]
    return {"shape": "stroke", "points": points, "radius": [radius, radius, radius / 4], "smooth": True, "color": color}


def tuft():
    greens = "#5d9432", "#79ad3c", "#93bd4a"
    leaves = [leaf(2.4 * at, 0.06 + 0.018 * at, 0.3 - 0.018 * at, 0.014, greens[at % 3]) for at in range(9)]
    return [*leaves, {"op": "paint", "shape": "sphere", "radius": 0.06, "blend": 0.12, "color": "#3f6d26"}]


def flower(petal_color, heart_color):
    petals = {"shape": "ellipsoid", "radii": [0.04, 0.009, 0.021], "position": [0.048, 0, 0], "color": petal_color}
    heart = {"shape": "ellipsoid", "radii": [0.026, 0.018, 0.026], "position": [0, 0.005, 0], "color": heart_color}
    head = [petals | {"repeat": {"count": 8, "around": "y"}}, heart]
    stalk = {"shape": "stroke", "points": [[0, 0, 0], [0, 0.2, -0.01], [0, 0.34, 0.01]], "radius": 0.008}
    leaves = [leaf(2.1 * at, 0.09, 0.12, 0.012, "#5d9432") for at in range(3)]
    return [
        stalk | {"color": "#5d9432"},
        *leaves,
        {"edits": head, "rotation": [25, 0, 0], "position": [0, 0.345, 0.012]},
    ]


def mushroom():
    stem = [[0.052, 0], [0.055, 0.05], [0.036, 0.16], [0.034, 0.27]]
    cap = [[0, 0.25], [0.12, 0.225], [0.175, 0.235], [0.15, 0.3], [0.08, 0.355], [0, 0.37]]
    spot = {"op": "emboss", "shape": "sphere", "depth": 0.005, "blend": 0.004, "color": "#fbf4e2"}
    rings = (0.045, 0.365, 0.016, 3), (0.105, 0.34, 0.02, 7), (0.16, 0.285, 0.015, 11)
    gills = {"op": "paint", "shape": "cylinder", "radius": 0.15, "height": 0.07, "position": [0, 0.22, 0]}
    return [
        {"shape": "lathe", "points": cap, "smooth": True, "color": "#cf3424"},
        *(spot | {"position": [x, y, 0], "radius": r, "repeat": {"count": n, "around": "y"}} for x, y, r, n in rings),
        gills | {"color": "#e3cfa8"},
        {"shape": "lathe", "points": stem, "smooth": True, "blend": 0.02, "color": "#f0e6cf"},
        {"shape": "torus", "radius": 0.04, "tube_radius": 0.01, "position": [0, 0.17, 0], "color": "#f0e6cf"},
    ]


def rock():
    grain = [{"size": 0.16, "depth": 0.025, "octaves": 4}, {"size": 0.12, "octaves": 3, "seed": 1, "color": "#77756e"}]
    block = {"shape": "box", "size": [0.5, 0.32, 0.38], "rounding": 0.08, "noise": grain, "color": "#a09d94"}
    moss = {"op": "paint", "shape": "sphere", "radius": 0.2, "position": [-0.1, 0.32, 0.04], "color": "#6d8a3a"}
    return [
        block | {"rotation": [12, 20, 14], "position": [0, 0.09, 0]},
        block | {"rotation": [-20, 70, 5], "position": [0.2, 0.03, 0.12], "scale": 0.6, "blend": 0.03},
        moss | {"blend": 0.04, "noise": {"size": 0.07, "depth": 0.05, "octaves": 2}},
    ]


def patches(pixels, share):
    """Soft blots, about so wide, that cover this share of the map."""
    noise = gaussian_filter(RANDOM.normal(size=(MAP_SIDE, MAP_SIDE)), pixels / 3, mode="wrap")
    return np.clip((noise - np.quantile(noise, 1 - share)) / noise.std() * 2 + 0.5, 0, 1)


def density_maps():
    """A round meadow, through which a trail winds from the middle of its near edge."""
    z, x = np.mgrid[-1 : 1 : MAP_SIDE * 1j, -1 : 1 : MAP_SIDE * 1j]
    from_trail = np.abs(x - 0.3 * np.sin(5 * (0.8 - z)) * np.clip(0.8 - z, 0, 1))
    field = np.clip((1 - np.hypot(x, z)) * 12, 0, 1)
    grown = field * np.clip((from_trail - 0.008) * 120, 0, 1)
    return {
        "tufts": grown * (0.5 + 0.5 * patches(10, 0.6)),
        "daisies": grown * (0.1 + 0.9 * patches(36, 0.25)),
        "poppies": grown * (0.06 + 0.94 * patches(44, 0.2)),
        "mushrooms": grown * (0.1 + 0.9 * patches(5, 0.1)),
        "rocks": grown * (0.05 + 0.2 * patches(12, 0.1) + 0.75 * np.exp(-((from_trail / 0.025) ** 2))),
    }


PROPS = {
    "tuft": (tuft(), [600, 200, 72, 24]),
    "daisy": (flower("#fbfaf2", "#f2b827"), [600, 200, 64, 20]),
    "poppy": (flower("#e8502e", "#3a2230"), [600, 200, 64, 20]),
    "mushroom": (mushroom(), [3000, 800, 200, 60, 20]),
    "rock": (rock(), [2000, 500, 120, 40, 12]),
}
for name, (edits, triangles) in PROPS.items():
    sculpt = {"name": name, "resolution": 192, "roughness": 0.75, "edits": edits}
    polykiln.build(sculpt, FOLDER, triangles=triangles, texture_size=512 if triangles[0] > 1000 else 256)
for name, density in density_maps().items():
    Image.fromarray(np.uint8(255 * density)).save(FOLDER / f"{name}.png")
