"""The pictures of a build's page. The result is read back from its files, so they show what an engine gets."""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.rig import Moment
from polykiln.core.scene import Scene
from polykiln.formats.reading import read_scene
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.skinning import blend_rows, posed_positions
from polykiln.inspection.page.differences import Pictures, build_page, draw_pictures
from polykiln.inspection.page.document import PAGE_SUFFIX
from polykiln.inspection.page.model import Model
from polykiln.pipeline.build import Asset
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.flatten import Frame, Layout, flatten
from polykiln.pipeline.graph import Graph
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.motion.poses import Poser
from polykiln.pipeline.options import Options
from polykiln.pipeline.set_aside import set_aside
from polykiln.pipeline.stages import Stages

_MAP_SUFFIXES = (".png", ".tif", ".tga", ".exr")


@dataclass(frozen=True)
class Page:
    """It is filled in last, so that it states this run's times even where the pictures come from the cache."""

    job: Job
    pictures: Pictures

    def files(self, report: Mapping[str, Any]) -> dict[str, bytes]:
        # A page is passed around, so it leaves out the folders of the machine that made it.
        html = build_page(self.job.name, Path(self.job.model.label).name, report, self.pictures)
        return {self.job.name + PAGE_SUFFIX: html}


def draw_page(job: Job, asset: Asset, key: str, stages: Stages, graph_for: Callable[[Options], Graph]) -> Page:
    """`key` is the asset's."""

    def draw() -> Pictures:
        # The page shows the whole source, and so needs no search for what is hidden.
        graph = graph_for(replace(job.options, keep_hidden=True))
        with stages.running("page"):
            return _pictures(graph, asset, asset.unwritten_glb or asset.files[f"{job.name}.glb"])

    is_kept = not asset.had_device_trouble
    return Page(job, stages.pull("page", key_of("page", key), draw, covers=("page",), store=is_kept))


def _pictures(graph: Graph, asset: Asset, glb: bytes) -> Pictures:
    scene, frame = set_aside(_read_back(glb))[0], Frame(np.array(asset.center), asset.report["diagonal"])
    levels = asset.report["levels"]
    return draw_pictures(
        Model(_at_rest(graph.whole, graph.source.layout), graph.source.materials),
        [_level(scene, index, frame) for index in range(len(levels))],
        unit=frame.diagonal,
        usual_distance=max(each["surface_distance"]["percentile_99"] for each in levels if each["kind"] != "impostor"),
        loose_maps=[Image(name, data) for name, data in asset.files.items() if name.endswith(_MAP_SUFFIXES)],
    )


def _read_back(glb: bytes) -> Scene:
    try:
        with tempfile.TemporaryDirectory(prefix="polykiln-") as folder:
            (path := Path(folder, "asset.glb")).write_bytes(glb)
            return read_scene(path)
    except OSError as error:
        raise PolykilnError(f"cannot write a temporary file in {tempfile.gettempdir()}: {error.strerror}.") from None


def _level(scene: Scene, index: int, frame: Frame) -> Model:
    nodes = (replace(node, mesh=node.lods[index - 1]) if index and node.lods else node for node in scene.nodes)
    flat = flatten(replace(scene, nodes=tuple(nodes)), frame=frame)
    return Model(flat.mesh, flat.materials)


def _at_rest(mesh: Mesh, layout: Layout) -> Mesh:
    """A build holds its source in the bind pose, but a viewer opens the result as its nodes stand."""
    if layout.motion is None or mesh.skin is None:
        return mesh
    (pose,) = Poser(layout).poses([Moment()])
    posed = replace(mesh, positions=posed_positions(mesh, pose), skin=None, morphs=())
    if np.allclose(pose.bones[:, :, :3], np.eye(3), atol=1e-4):
        return posed
    turns = blend_rows(mesh.skin, pose.bones[:, :, :3].reshape(-1, 9)).reshape(-1, 3, 3)[mesh.faces.reshape(-1)]

    def turned(attribute: Attribute) -> Attribute:
        values = attribute.values[attribute.rows(mesh.faces).reshape(-1)]
        values[:, :3] = unit_rows(np.einsum("ijk,ik->ij", turns, values[:, :3]))
        return Attribute(values, np.arange(len(values), dtype=np.int32).reshape(-1, 3))

    return replace(
        posed, normals=mesh.normals and turned(mesh.normals), tangents=mesh.tangents and turned(mesh.tangents)
    )
