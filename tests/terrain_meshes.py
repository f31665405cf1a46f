"""A terrain's triangles, read back from the GPU, and what shows whether they make one surface."""

from functools import partial

import numpy as np
import pytest
from drawn import SIZE, renderer_of

from polykiln.runtime.layouts import VERTEX
from polykiln.runtime.terrain import landscape
from polykiln.runtime.terrain.meshing import mesher


def land_renderer(land, size=SIZE, room_bytes=12_000_000, relief=None, **world):
    """With a small room, plain ground, and no relief unless that is a shader's path."""
    upload, landed = mesher.Mesher.upload, landscape._landed
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mesher, "Mesher", partial(mesher.Mesher, room_bytes=room_bytes))
        patch.setattr(landscape, "_landed", lambda module, name: None if "texture" in module else landed(module, name))
        if relief:
            patch.setattr(mesher.Mesher.func, "upload", lambda own, resources, _: upload(own, resources, [relief]))
        return renderer_of(size=size, land=land, **world)


def listed_triangles(renderer, eye=0):
    """The three `VERTEX` rows of each triangle in an eye's list of the last frame. They are relative to the camera."""
    count, _, first = renderer.landscape.mesher.draws()[eye, :3].tolist()
    indices = renderer.gpu.read(renderer.buffers["indices"], np.uint32, count, 4 * first)
    vertices = renderer.gpu.read(renderer.buffers["vertices"], VERTEX.dtype, int(indices.max(initial=0)) + 1)
    return vertices[indices.reshape(-1, 3)]


def ground_triangles(renderer, seen_from, seconds=0.0, *, settles=True):
    """All of a frame's, with those out of view and those that face away. `tessellated.open_edges` takes them."""
    renderer.landscape.mesher.culls = False
    (renderer.draw_settled if settles else renderer.draw)(seen_from, seconds, "mask")
    renderer.landscape.mesher.culls = True
    return listed_triangles(renderer)


def on_map(positions, renderer, seen_from):
    """From the camera's frame to the terrain's own."""
    return positions.astype(float) + (seen_from.position - renderer.world.land.position)


def are_on_outline(edges, low, high, tolerance):
    """Whether each of these edges, on the map, runs along a side of the rectangle between two corners of x and z."""
    ends = edges[..., ::2]
    is_within = ((ends >= np.subtract(low, tolerance)) & (ends <= np.add(high, tolerance))).all(axis=(1, 2))
    return is_within & np.any([(abs(ends - side) <= tolerance).all(axis=1) for side in (low, high)], axis=(0, 2))
