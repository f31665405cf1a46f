"""Pictures from the renderer, and rays that match its pixels but share no code with it."""

import numpy as np
import pytest
from built_scenes import polygons

from polykiln.core.material import Image, Material
from polykiln.core.mesh import Attribute
from polykiln.core.scene import Node, Scene
from polykiln.gpu.context import shared_gpu
from polykiln.gpu.passes import ComputePass, RenderPass
from polykiln.runtime.clusters.layouts import LISTS
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.world import Decal, Placement, Sun, View, World

SIZE = 96, 72
NIGHT = {"sun": Sun(color=(0, 0, 0)), "environment": np.zeros((2, 4, 3), np.float32)}
WHITE = Material()
# lavapipe compiles the shading anew for each set of image sizes, none included, and for a side that is a power of two.
_CLEAR = np.zeros((1, 1, 4), np.uint8)
CLEAR_DECALS = tuple(Decal(Image("clear", pixels=_CLEAR), np.eye(4)) for _ in range(2))


def alone(mesh, material=WHITE):
    return Scene((Node(mesh=0),), (mesh,), (material,))


def floor(half=1.0, y=0.0, tiles=1):
    """It faces up. U runs along +x, and V along +z."""
    corners = np.array([[-1, 0, 1], [1, 0, 1], [1, 0, -1], [-1, 0, -1]])
    uvs = Attribute(np.float32(corners[:, [0, 2]] + 1) / 2 * tiles)
    return polygons(corners * half + [0, y, 0], [[0, 1, 2], [0, 2, 3]], uv_sets=(uvs,))


def view(position, target=(0, 0, 0), field_of_view_deg=30.0):
    return View(np.array(position, float), np.array(target, float), field_of_view_deg)


def renderer_of(*shown, size=SIZE, gpu=None, **world):
    placements = tuple(each if isinstance(each, Placement) else Placement(each) for each in shown)
    return Renderer(gpu or shared_gpu(), World(placements, **world), size)


def picture(renderer, seen_from, mode="shaded", seconds=0.0):
    renderer.draw(seen_from, seconds, mode)
    return renderer.pixels().astype(int)


def calls_in(renderer, seen_from):
    """A frame's draws and dispatches, by name, as its passes get them."""
    calls = []

    def noting(method):
        return lambda *arguments: calls.append(method.__name__) or method(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        for kind, start in ((RenderPass, "draw"), (ComputePass, "dispatch")):
            for name in [name for name in vars(kind) if name.startswith(start)]:
                patch.setattr(kind, name, noting(getattr(kind, name)))
        renderer.draw(seen_from)
    return calls


def entries_in(renderer, name):
    """Of one of the instancer's lists, in both phases of the last frame."""
    counts = renderer.gpu.read(renderer.populace.instancer.resources["counts"], np.uint32, 2 * len(LISTS))
    return int(counts.reshape(-1, 2)[LISTS.index(name)].sum())


def rays_of(seen_from, size=SIZE):
    """(height, width, 3) unit directions through the pixels' centres."""
    forward = unit(seen_from.target - seen_from.position)
    right = unit(np.cross(forward, [0, 1, 0]))
    y, x = (np.indices(size[::-1]) + 0.5 - np.array(size[::-1])[:, None, None] / 2) / size[1]
    reach = 2 * np.tan(np.radians(seen_from.field_of_view_deg) / 2)
    return unit(forward + reach * (x[..., None] * right - y[..., None] * np.cross(right, forward)))


def on_floor(seen_from, y=0.0, size=SIZE):
    rays = rays_of(seen_from, size)
    return seen_from.position + rays * (y - seen_from.position[1]) / rays[..., 1:2]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def normals_in(pixels):
    return unit(pixels / 127.5 - 1)


def degrees_between(one, other):
    return np.degrees(2 * np.arcsin(np.minimum(np.linalg.norm(one - other, axis=-1) / 2, 1)))


def srgb(linear):
    linear = np.asarray(linear, float)
    return 255 * np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
