"""The two models of a bake, which may be the two halves of one file."""

from dataclasses import dataclass, replace
from pathlib import Path

from polykiln.core.scene import Scene
from polykiln.formats.units import as_told
from polykiln.pipeline.inputs import ModelFile
from polykiln.pipeline.ptex import stripped
from polykiln.pipeline.rebake.tags import Side, names_of, side_of


@dataclass(frozen=True)
class BakeModel(ModelFile):
    side: Side
    other: Path

    def read(self, *, up: str | None = None, unit: str | None = None) -> Scene:
        """`up` and `unit` are often meant for the other file alone, so one that states its own says nothing."""
        scene = super().read()
        scene = stripped(scene) if self.side == "low" else scene
        if not scene.states_units:
            scene = as_told(scene, up=up, unit=unit)
        return self._own_parts(scene) if self.path.samefile(self.other) else scene

    def _own_parts(self, scene: Scene) -> Scene:
        """Parts with no tag are high. A file with no low part is baked onto itself."""
        sides = {
            index: side_of(names_of(scene.nodes, index, scene.meshes[node.mesh].name)) or "high"
            for index, node in enumerate(scene.nodes)
            if node.mesh is not None
        }
        if len(set(sides.values())) < 2:
            return scene
        nodes = (
            node if sides.get(index) == self.side else replace(node, mesh=None, lods=(), skeleton=None)
            for index, node in enumerate(scene.nodes)
        )
        return replace(scene, nodes=tuple(nodes))
