"""How well a baked normal map gives back the high poly's shading."""

from dataclasses import replace

import numpy as np

from polykiln.compiler.bake.matching import Matcher
from polykiln.core.arrays import Array
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Mesh
from polykiln.formats.surface_shading import SurfaceShader
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.texture_sampling import interpolate

_POINTS = 30_000


def normal_error(matcher: Matcher, placed: Mesh, faces: Array, normal_map: Array) -> dict[str, float]:
    """In degrees, at points spread over these faces: the map as a viewer decodes it, against what a ray finds there.

    So it shows too few texels, too few bits, and stacked shells whose high polys differ.
    """
    random = np.random.default_rng(0)
    reached = np.cumsum(face_areas(placed.positions, placed.faces[faces]), dtype=np.float64)
    marks = (np.arange(_POINTS) + random.random(_POINTS)) * (reached[-1] / _POINTS)
    chosen = faces[np.minimum(np.searchsorted(reached, marks), len(faces) - 1)].astype(np.int32)
    barycentrics = random.dirichlet((1, 1, 1), _POINTS)[:, 1:].astype(np.float32)
    texture = Texture(Image("normal", pixels=normal_map), wrap=("clamp", "clamp"))
    shader = SurfaceShader(
        replace(placed, material_ids=np.zeros(len(placed.faces), np.int32)), [Material(normal_texture=texture)]
    )
    # Of a face that crosses a tile's border, only the piece in this tile counts.
    uvs = placed.uv_sets[0]
    inside = (np.abs(interpolate(uvs.values, uvs.rows(placed.faces), chosen, barycentrics) - 0.5) <= 0.5).all(axis=1)
    if inside.any():
        chosen, barycentrics = chosen[inside], barycentrics[inside]
    found = matcher.match(chosen, barycentrics)
    chords = shader.normals(chosen, barycentrics) - matcher.source.shader.normals(found.faces, found.barycentrics)
    angles = np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(chords, axis=1) / 2, 1)))
    return {"mean": float(angles.mean()), "percentile_99": float(np.percentile(angles, 99))}
