"""The models of a scene, each at the one level that is written."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.clusters import ClusteredModel
from polykiln.core.scene import Scene
from polykiln.formats.stream import open_stream
from polykiln.formats.stream.scenes import scene_of
from polykiln.pipeline.inputs import ModelFile
from polykiln.pipeline.ptex import in_atlases
from polykiln.pipeline.scene_conversion.stills import without_unused
from polykiln.pipeline.viewing.models import is_stream, tidied
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.clusters.herds import error_at_depth

# What an engine can afford to instance.
STREAM_TRIANGLES = 100_000


class ExportShelf(Shelf):
    """Its models keep their own colours, and have no Ptex."""

    def model(self, path: Path, up: str | None = None, unit: str | None = None) -> Scene:
        file = ModelFile(path)
        return self._get(path, (up, unit), lambda: tidied(in_atlases(file.read(up=up, unit=unit))), file.files)

    def at_level(self, path: Path, level: int | None) -> Scene:
        if is_stream(path):
            return self._get(path, ("cut", level), lambda: _cut(open_stream(path), path.stem, level))
        return at_level(self.model(path), level)


def at_level(scene: Scene, level: int | None) -> Scene:
    """Past its last level, a part keeps that one."""
    chains = [(node.mesh, *node.lods) for node in scene.nodes]
    shown = (chain[min(level or 0, len(chain) - 1)] for chain in chains)
    nodes = tuple(replace(node, mesh=mesh) for node, mesh in zip(scene.nodes, shown, strict=True))
    return without_unused(replace(scene, nodes=nodes))


def _cut(model: ClusteredModel, name: str, level: int | None) -> Scene:
    pages = model.hierarchy
    if level is not None:
        return scene_of(model, name, error_at_depth(model, level))
    # Each page that opens takes the place of about half as many triangles.
    counts = np.cumsum(np.where(np.isinf(pages.errors), 1, 0.5) * pages.triangle_counts)
    closed = pages.errors[(counts > STREAM_TRIANGLES) & np.isfinite(pages.errors)]
    return scene_of(model, name, float(closed.max(initial=0)))
