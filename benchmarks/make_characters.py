"""High-poly characters: the corpus's rigged ones, subdivided and displaced. Usage: make_characters.py FOLDER"""

import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import SHARED
from scipy import sparse

from polykiln.compiler.rig.binding import as_matrix, as_skin
from polykiln.core.mesh import Attribute, Morph
from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.reading import read_scene
from polykiln.geometry.triangulate import as_polymesh, triangulate

CHARACTERS = ("CesiumMan.glb", "Fox.glb", "RobotExpressive.glb", "kenney_character.fbx")
TRIANGLES = 500_000
# In diagonals of the mesh.
BUMP_HEIGHT, BUMP_LENGTH = 0.002, 0.04


def splitting(faces, vertex_count, cuts):
    """The matrix from old vertices to new, and the new faces. Each edge becomes `cuts`, and shares its vertices."""
    i, j = np.array([(i, j) for i in range(cuts + 1) for j in range(cuts + 1 - i)]).T
    place = np.full((cuts + 2, cuts + 2), -1)
    place[i, j] = np.arange(len(i))
    pattern = np.vstack(
        [
            np.c_[place[i, j], place[i + 1, j], place[i, j + 1]],
            np.c_[place[i + 1, j], place[i + 1, j + 1], place[i, j + 1]],
        ]
    )
    pattern = pattern[(pattern >= 0).all(axis=1)]
    steps = np.c_[cuts - i - j, i, j]
    names = np.sort((faces[:, None].astype(np.int64) * (cuts + 1) + steps) * (steps > 0), axis=2).reshape(-1, 3)
    names, numbers = np.unique(names, axis=0, return_inverse=True)
    entries = (names % (cuts + 1) / cuts).ravel(), (np.repeat(np.arange(len(names)), 3), (names // (cuts + 1)).ravel())
    return sparse.csr_array(entries, (len(names), vertex_count)), numbers.reshape(len(faces), -1)[:, pattern].reshape(
        -1, 3
    )


def smooth_normals(positions, faces, places):
    a, b, c = positions[faces.T]
    sums = np.zeros((places.max() + 1, 3))
    for corner in faces.T:
        np.add.at(sums, places[corner], np.cross(b - a, c - a))
    return (sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-300))[places]


def grown(polygons, cuts):
    mesh = triangulate(polygons)
    weights, faces = splitting(mesh.faces, len(mesh.positions), cuts)
    rough = np.unique(mesh.positions, axis=0, return_inverse=True)[1].ravel()
    positions = weights @ mesh.positions.astype(float)
    normals = weights @ smooth_normals(mesh.positions.astype(float), mesh.faces, rough)
    size = np.linalg.norm(np.ptp(positions, axis=0))
    heights = np.prod(np.sin(positions * (math.tau / (BUMP_LENGTH * size)) + [1, 2, 3]), axis=1, keepdims=True)
    positions = np.float32(positions + normals * heights * BUMP_HEIGHT * size)
    places = np.unique(positions, axis=0, return_inverse=True)[1].ravel()

    def carried(attribute):
        own, rows = splitting(attribute.rows(mesh.faces), len(attribute.values), cuts)
        return Attribute(np.float32(own @ attribute.values), None if attribute.indices is None else np.int32(rows))

    fine = type(mesh)(
        positions=positions,
        faces=np.int32(faces),
        material_ids=np.repeat(mesh.material_ids, cuts**2),
        normals=Attribute(np.float32(smooth_normals(positions.astype(float), faces, places))),
        uv_sets=tuple(map(carried, mesh.uv_sets)),
        skin=mesh.skin and as_skin(weights @ as_matrix(mesh.skin), 4),
        morphs=tuple(Morph(each.name, np.float32(weights @ each.positions)) for each in mesh.morphs),
    )
    return replace(as_polymesh(fine), name=polygons.name)


def high_poly(name, folder):
    path = Path(folder) / f"{Path(name).stem}_high.glb"
    if not path.exists():
        scene = read_scene(SHARED / "corpus" / "rigged" / name)
        cuts = round(math.sqrt(TRIANGLES / sum(mesh.triangle_count for mesh in scene.meshes)))
        path.parent.mkdir(parents=True, exist_ok=True)
        fine = replace(scene, meshes=tuple(grown(mesh, cuts) for mesh in scene.meshes))
        path.write_bytes(encode_glb(fine, reorder=False).data)
    return path


if __name__ == "__main__":
    for character in CHARACTERS:
        print(high_poly(character, sys.argv[1]))
