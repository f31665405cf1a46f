"""Writes a stand-in for a large photogrammetry scan: `make_scan.py OUT.ply TRIANGLES`.

It is a rough ring in eight pieces, each with an 8K photograph, and has UVs at each face corner, as MeshLab saves them.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

TEXTURES, TEXTURE_SIZE = 8, 8192
FACE = np.dtype([("three", "u1"), ("corners", "<i4", 3), ("six", "u1"), ("uvs", "<f4", (3, 2)), ("texture", "<i4")])
# A cell's two triangles, as steps around the ring and around its tube.
CELL = np.array([[(0, 0), (0, 1), (1, 1)], [(0, 0), (1, 1), (1, 0)]])


def ring_of_points(around, across):
    waves = sum(np.sin(3**k * 5 * around + k) * np.sin(3**k * 3 * across + 2 * around) / 3.2**k for k in range(5))
    tube = 0.4 + 0.05 * waves
    reach = 1 + tube * np.cos(across)
    return np.stack([reach * np.cos(around), tube * np.sin(across), reach * np.sin(around)], axis=1).astype("<f4")


def write_photograph(path, seed):
    generator = np.random.default_rng(seed)
    coarse, fine = (
        Image.fromarray(generator.integers(0, 256, (cells, cells, 3), np.uint8)).resize((TEXTURE_SIZE,) * 2)
        for cells in (12, 1500)
    )
    Image.blend(coarse, fine, 0.25).save(path, quality=90)


def main(path, triangles):
    columns = round((triangles / 4) ** 0.5)
    rows_per_texture = -(-triangles // (2 * columns * TEXTURES))
    rows = rows_per_texture * TEXTURES
    photographs = [path.with_name(f"{path.stem}_{index}.jpg") for index in range(TEXTURES)]
    header = [
        "ply\nformat binary_little_endian 1.0",
        *(f"comment TextureFile {photograph.name}" for photograph in photographs),
        f"element vertex {rows * columns}\nproperty float x\nproperty float y\nproperty float z",
        f"element face {2 * rows * columns}\nproperty list uchar int vertex_indices",
        "property list uchar float texcoord\nproperty int texnumber\nend_header\n",
    ]
    with path.open("wb") as file:
        file.write("\n".join(header).encode())
        for row in range(rows):
            file.write(ring_of_points(2 * np.pi * row / rows, 2 * np.pi * np.arange(columns) / columns))
        faces = np.empty((columns, 2), FACE)
        faces["three"], faces["six"] = 3, 6
        down, across = np.broadcast_arrays(CELL[..., 0], CELL[..., 1] + np.arange(columns)[:, None, None])
        for row in range(rows):
            faces["texture"], within = divmod(row, rows_per_texture)
            faces["corners"] = (row + down) % rows * columns + across % columns
            faces["uvs"] = np.stack([(within + down) / rows_per_texture, across / columns], axis=-1)
            file.write(faces.tobytes())
    for seed, photograph in enumerate(photographs):
        write_photograph(photograph, seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
