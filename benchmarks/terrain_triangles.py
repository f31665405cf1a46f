"""How many triangles each way of meshing draws over rough mountains. It makes no picture, so any adapter will do."""

import sys
from pathlib import Path

import numpy as np
from harness import print_row
from scipy import fft

from polykiln.runtime.terrain.meshing.mesher import ROOM_BYTES
from polykiln.runtime.world import Land, Sun, View

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from terrain_meshes import RIPPLES, Meshed
from terrains import terrain_of

SIDE, CELL, RELIEF, WIDEST_CELLS = 2048, 8.0, 2500.0, 700
SIZE, FIELD_OF_VIEW, SUN = (1920, 1080), 60, Sun((-0.58, 0.26, 0.77))
# Its x and z, its height above the ground, and the way that it looks.
CAMERAS = (
    (3000, 3000, 2, (1, -0.05, 1)),
    (9000, 5000, 2, (-1, -0.2, 0.5)),
    (8000, 12000, 2, (0.4, 0, -0.6)),
    (3000, 3000, 60, (1, -0.2, 1)),
    (3000, 3000, 600, (1, -0.4, 1)),
    (3000, 3000, 3000, (1, -0.6, 1)),
)


def mountains():
    frequencies = np.hypot(*np.meshgrid(fft.rfftfreq(SIDE), fft.fftfreq(SIDE)))
    noise = fft.rfft2(np.random.default_rng(1).normal(size=(SIDE, SIDE)))
    heights = np.pad(fft.irfft2(noise / (frequencies**2 + WIDEST_CELLS**-2)), (0, 1), "wrap")
    return terrain_of(np.float32((heights - heights.min()) / np.ptp(heights) * RELIEF), CELL)


def main():
    terrain = mountains()
    print_row("meshing", "metres up", "in view", "in all cascades")
    for meshing in ("quadtree", "bisection"):
        mesh = Meshed(Land(terrain, meshing=meshing), SIZE, RIPPLES, ROOM_BYTES, sun=SUN)
        for x, z, above, toward in CAMERAS:
            [height] = mesh.ground.surface.height_at(np.array([x], float), np.array([z], float))
            position = np.array([x, height + above, z])
            mesh.draw_settled(View(position, position + toward, FIELD_OF_VIEW), mode="shaded")
            in_view, *in_cascades = (mesh.tessellator.draws()["index_count"][0] // 3).tolist()
            print_row(meshing, above, in_view, sum(in_cascades))


if __name__ == "__main__":
    main()
