"""Sculpts a statue of two million triangles, and builds it as a stream in the folder `sources` beside scene.toml."""

from pathlib import Path

import numpy as np

import polykiln

FOLDER = Path(__file__).parent / "sources"
BRONZE, PATINA, GOLD, STONE = "#8a6236", "#4f9c8a", "#e0b040", "#cfc8b8"


def plinth():
    steps = [[0.62, 0], [0.62, 0.1], [0.54, 0.1], [0.54, 0.18], [0.46, 0.24], [0.46, 0.62], [0.56, 0.7], [0.56, 0.78]]
    flute = {"shape": "stroke", "points": [[0.475, 0.3, 0], [0.475, 0.56, 0]], "radius": 0.04}
    bead = {"shape": "sphere", "radius": 0.026, "position": [0.55, 0.12, 0], "color": GOLD}
    veins = {"kind": "veins", "size": 0.3, "octaves": 3, "depth": 0.001, "color": "#b0a999", "cover": 0.12}
    return [
        {"shape": "lathe", "points": steps, "color": STONE, "noise": veins},
        flute | {"op": "subtract", "repeat": {"count": 28, "around": "y"}},
        bead | {"repeat": {"count": 56, "around": "y"}},
    ]


def shell():
    """An ammonite: each chamber is the one before it, turned and a little smaller."""
    center = [0, 1.5, 0]
    coil = {"around": "z", "center": center}
    chambers = {"repeat": coil | {"count": 150, "angle": 8, "scale": 0.9845}}
    ribs = {"repeat": coil | {"count": 96, "angle": 12, "scale": 0.9768}}
    worn = {"size": 0.07, "octaves": 3, "depth": 0.003, "color": PATINA, "cover": 0.45}
    rib = {"shape": "torus", "radius": 0.225, "tube_radius": 0.024, "rotation": [0, 0, 90], "position": [0, 0.98, 0]}
    stud = {"shape": "sphere", "radius": 0.03, "position": [0, 0.98, 0.245], "mirror": "z", "color": GOLD}
    mouth = {"op": "subtract", "shape": "ellipsoid", "radii": [0.24, 0.19, 0.19], "position": [-0.1, 0.98, 0]}
    body = [{"shape": "sphere", "radius": 0.23, "position": [0, 0.98, 0]} | chambers, rib | ribs | {"blend": 0.012}]
    return [{"edits": body, "color": BRONZE, "noise": worn}, stud | ribs, mouth | {"color": "#3b2a1a", "blend": 0.02}]


def arms():
    along, found = np.linspace(0, 1, 14), []
    for number in range(7):
        spread = (number - 3) / 3
        curl = along**2 * (4.2 + np.cos(5 * number)) - 0.25
        steps = np.column_stack([-np.cos(curl), np.sin(curl), spread * (0.9 - 0.5 * along)])
        steps *= (0.085 - 0.02 * abs(spread)) * (1 - 0.65 * along[:, None])
        points = np.cumsum(steps, axis=0) + np.array([0, 0.94 + 0.06 * np.cos(3 * number), 0.06 * spread])
        found.append({"shape": "stroke", "points": points, "radius": [0.055, 0.012], "smooth": True, "blend": 0.015})
    return [{"edits": found, "color": GOLD, "noise": {"kind": "cells", "size": 0.025, "depth": 0.002}}]


sculpt = {"name": "ammonite", "resolution": 560, "roughness": 0.45, "edits": [*plinth(), *shell(), *arms()]}
polykiln.build(sculpt, FOLDER, as_="stream")
