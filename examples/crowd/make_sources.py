"""Builds the demo's troll, and paints the skins and decals that scene.toml names, in the folder `sources` beside it."""

from pathlib import Path

import numpy as np
from PIL import Image

import polykiln
from polykiln.pipeline.demo_world.files import TROLL
from polykiln.pipeline.demo_world.rigging import rig_of

FOLDER = Path(__file__).parent / "sources"
# Each takes the place of the green: a hue, and factors for saturation and brightness, as Pillow counts them.
SKINS = {"teal": (122, 0.95, 1.0), "plum": (196, 0.6, 1.05), "ochre": (26, 1.3, 1.3), "slate": (152, 0.75, 1.15)}
DECAL_SIDE = 128


def recolored(picture, hue, saturation, brightness):
    old = np.asarray(picture.convert("HSV"), float)
    new = np.dstack([np.full(old.shape[:2], hue), np.minimum(old[:, :, 1:] * [saturation, brightness], 255)])
    greenness = np.clip((old[:, :, 0] - 40) / 14, 0, 1) * np.clip(old[:, :, 1] / 50, 0, 1)
    painted = Image.frombytes("HSV", picture.size, np.uint8(new).tobytes()).convert("RGB")
    return Image.composite(painted, picture, Image.fromarray(np.uint8(255 * greenness)))


def decals():
    """By name: a colour, and how far inside its shape each pixel is."""
    y, x = np.mgrid[-1 : 1 : DECAL_SIDE * 1j, -1 : 1 : DECAL_SIDE * 1j]
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    return {
        "mud": ((84, 58, 36), 0.6 + 0.13 * np.sin(7 * angle) + 0.12 * np.sin(3 * angle + 1) - radius),
        "spiral": ((245, 240, 225), np.minimum(0.06 * np.sin(16 * radius - angle), 0.9 - radius)),
        "stripes": ((240, 190, 50), np.minimum(0.08 * np.cos(11 * (y + 0.5 * np.abs(x))), 0.85 - radius)),
    }


def onlookers():
    """Rows of x, y, z and turn: 150 round the outside of the ring, and 150 in its middle."""
    outer, spiral = np.radians(np.arange(150) * 360 / 150), np.arange(150)
    radii = np.concatenate([np.full(150, 75.0), 0.9 * np.sqrt(spiral + 0.5)])
    angles = np.concatenate([outer, spiral * np.pi * (3 - np.sqrt(5))])
    return np.column_stack([radii * np.sin(angles), 0 * radii, radii * np.cos(angles), np.degrees(angles) % 360])


FOLDER.mkdir(exist_ok=True)
(FOLDER / "rig.gltf").write_bytes(rig_of(TROLL))
polykiln.build(
    TROLL,
    FOLDER,
    rig=FOLDER / "rig.gltf",
    as_="displaced",
    triangles=[2000, 900, 400, 200, 100],
    texture_size=1024,
    maps="normal,color,occlusion",
    loose_maps="color",
)
np.savetxt(FOLDER / "onlookers.csv", onlookers(), "%.2f", ",", header="x,y,z,turn", comments="")
green = Image.open(FOLDER / "troll.color.png").convert("RGB")
for name, change in SKINS.items():
    recolored(green, *change).save(FOLDER / f"{name}.png")
for name, (color, depths) in decals().items():
    pixels = np.full((DECAL_SIDE, DECAL_SIDE, 4), (*color, 0), np.uint8)
    pixels[:, :, 3] = 230 * np.clip(depths * DECAL_SIDE / 2, 0, 1)
    Image.fromarray(pixels).save(FOLDER / f"{name}.png")
