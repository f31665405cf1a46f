"""What readers give and writers take: metres, Y up, right-handed."""

from dataclasses import dataclass, field

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, F64_3D
from polykiln.core.material import Material
from polykiln.core.mesh import PolyMesh
from polykiln.core.rig import Rig


@dataclass(frozen=True)
class Node:
    name: str = ""
    parent: int | None = None  # always an earlier node
    parent_from_node: F64_2D = field(default_factory=lambda: np.eye(4))
    mesh: int | None = None
    lods: tuple[int, ...] = ()  # the meshes that replace `mesh` with distance, finest first
    skeleton: int | None = None
    extras: object = None


@dataclass(frozen=True)
class Scene:
    nodes: tuple[Node, ...]
    meshes: tuple[PolyMesh, ...]
    materials: tuple[Material, ...] = ()
    # Added to every world position. It holds what float32 vertices could not: a survey's distance from zero.
    origin: F64_1D = field(default_factory=lambda: np.zeros(3))
    rig: Rig | None = None
    # Per level, LOD0 first: the least share of the screen that the asset covers while that level is drawn.
    screen_coverages: tuple[float, ...] = ()
    name: str = ""
    extras: object = None
    copyrights: tuple[str, ...] = ()  # notices, which a licence may require of whatever is made from it
    states_units: bool = False  # whether the file said which way is up, and how long its unit is
    warnings: tuple[str, ...] = ()  # what the reader had to drop or guess

    @property
    def crease_angle_deg(self) -> float | None:
        """The one that all of its meshes have, if any."""
        angles = {mesh.crease_angle_deg for mesh in self.meshes}
        return angles.pop() if len(angles) == 1 else None

    def scene_from_nodes(self) -> F64_3D:
        """Each node's matrix through all of its parents, without `origin`."""
        matrices = np.empty((len(self.nodes), 4, 4))
        for index, node in enumerate(self.nodes):
            local = node.parent_from_node
            matrices[index] = local if node.parent is None else matrices[node.parent] @ local
        return matrices
