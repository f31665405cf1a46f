"""How much of the sky each vertex sees. Error where nobody looks is worth fewer triangles."""

import math

import numpy as np

from polykiln.compiler.simplify.samples import R2_STEP
from polykiln.core.arrays import F32_1D, F32_2D
from polykiln.core.kernels import kernel
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.rays import RayScene, Tracer, is_blocked
from polykiln.geometry.vectors import add, add_scaled, load, normalize, scale

# Neighbours pool their rays, so few will do.
RAYS_PER_VERTEX = 6
POOLING_ROUNDS = 3
# Clear of float32 rounding in the working frame.
_LIFT = 2e-5


def exposure(mesh: Mesh) -> F32_1D:
    """Per vertex, from 0 to 1: the cosine-weighted share of directions that are open, on its more open side."""
    scene, normals = RayScene(mesh.positions, mesh.faces), shading_normals(mesh, 180.0).values
    seen = np.empty(len(mesh.positions), np.float32)
    parallel_map(lambda span: _look_out(*span, scene.tracer(), mesh.positions, normals, seen), ranges(len(seen), 2048))
    corners = mesh.faces.reshape(-1).astype(np.intp)
    valences = np.maximum(np.bincount(corners, minlength=len(seen)), 1)
    for _ in range(POOLING_ROUNDS):
        by_face = seen[corners].reshape(-1, 3) @ np.full(3, 1 / 3)
        seen = (np.bincount(corners, np.repeat(by_face, 3), len(seen)) / valences).astype(np.float32)
    return seen


@kernel
def _look_out(start: int, stop: int, tracer: Tracer, positions: F32_2D, normals: F32_2D, seen: F32_1D) -> None:
    for vertex in range(start, stop):
        normal, escaped = load(normals, vertex), 0
        for _ in range(2):
            origin = add_scaled(load(positions, vertex), normal, _LIFT)
            for ray in range(vertex * RAYS_PER_VERTEX, (vertex + 1) * RAYS_PER_VERTEX):
                height, turn = 2.0 * (ray * R2_STEP[0] % 1.0) - 1.0, 2.0 * math.pi * (ray * R2_STEP[1] % 1.0)
                radius = math.sqrt(1.0 - height * height)
                # A point of the unit sphere, added to the normal, is a cosine-weighted direction.
                direction = normalize(add(normal, (radius * math.cos(turn), radius * math.sin(turn), height)))
                escaped += not is_blocked(tracer, origin, direction, 0.0, math.inf)
            if escaped > 0:
                break
            normal = scale(normal, -1.0)
        seen[vertex] = escaped / RAYS_PER_VERTEX
