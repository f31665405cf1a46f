"""Takes the vertex paint that steers the reduction out of the source's colours."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import F32_1D
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, Mesh, PolyMesh
from polykiln.core.scene import Scene
from polykiln.geometry.color import linear_to_srgb

CHANNELS = ("r", "g", "b", "a")


def with_paint_everywhere(scene: Scene, channel: str) -> Scene:
    """A mesh without paint gets black. Joining would fill it with white, which locks."""
    column = CHANNELS.index(channel)
    widths = [mesh.colors.values.shape[1] if mesh.colors else 0 for mesh in scene.meshes]
    if not any(widths):
        raise PolykilnError("it has no vertex colours to read importance from. Paint it, and export its colours.")
    if max(widths) <= column:
        raise PolykilnError("its vertex colours have no alpha to read importance from. Name r, g or b.")

    def painted(mesh: PolyMesh) -> PolyMesh:
        colors = mesh.colors or Attribute(np.ones((len(mesh.positions), 3), np.float32))
        values = np.column_stack([colors.values, np.ones(len(colors.values), np.float32)])
        values[:, column] = 0
        return replace(mesh, colors=replace(colors, values=values))

    pairs = zip(scene.meshes, widths, strict=True)
    return replace(scene, meshes=tuple(mesh if width > column else painted(mesh) for mesh, width in pairs))


def take_paint(mesh: Mesh, channel: str | None) -> tuple[Mesh, F32_1D | None]:
    """The mesh without that paint, and the paint at each vertex, from 0 to 1 as a colour picker shows it."""
    if channel is None:
        return mesh, None
    colors, column = mesh.colors, CHANNELS.index(channel)
    if colors is None or column >= colors.values.shape[1]:
        raise PolykilnError("no part that is drawn has the paint to read importance from. Paint one.")
    values = np.clip(colors.values[:, column] if channel == "a" else linear_to_srgb(colors.values[:, column]), 0, 1)
    if colors.indices is None:
        paint = values
    else:
        paint = np.zeros(len(mesh.positions), np.float32)
        np.maximum.at(paint, mesh.faces.reshape(-1), values[colors.indices.reshape(-1)])
    # A grey brush writes all three colours, but leaves alpha to the one who paints both colour and importance.
    rest = replace(colors, values=np.ascontiguousarray(colors.values[:, :3])) if channel == "a" else None
    return replace(mesh, colors=rest), np.ascontiguousarray(paint, np.float32)
