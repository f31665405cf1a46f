"""The low poly's faces in groups, each of which searches only the parts of the high poly that it is paired with."""

from typing import Any

import numpy as np

from polykiln.compiler.bake.groups import Group, GroupMatcher
from polykiln.compiler.bake.tracing import Tracing
from polykiln.core.arrays import I32_1D
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map
from polykiln.geometry.closest import closest_points
from polykiln.geometry.polygons import faces_by_id
from polykiln.pipeline.high_poly import HighPoly
from polykiln.pipeline.rebake.pairing import Pair, Parts, pair_parts
from polykiln.pipeline.rebake.tags import names_of


class Matched:
    def __init__(self, high: HighPoly, low: Mesh, low_names: list[list[str]]) -> None:
        """`low` is in the high poly's frame."""
        self._source, layout = high.for_baking, high.source.layout
        parts = [layout.parts[piece.part] for piece in high.source.pieces]
        high_names = [names_of(layout.nodes, part.node, part.mesh_name) for part in parts]
        self._high = Parts(self._source.mesh, dict(faces_by_id(self._source.mesh.part_ids)), high_names)
        self._low = Parts(low, dict(faces_by_id(low.part_ids)), low_names)
        self._pairs, self.warnings = pair_parts(self._high, self._source.bvh, self._low)
        self._group_ids, self._places = np.empty((2, len(low.faces)), np.int32)
        self.gaps = np.empty(len(low.faces), np.float32)  # from each face to the parts that it sees
        self._groups = parallel_map(lambda each: self._group(*each), enumerate(self._pairs))

    def _group(self, index: int, pair: Pair) -> Group:
        """Also notes where the pair's faces are in it, and how far from its high poly."""
        faces = np.concatenate([self._low.faces[part] for part in pair.lows])
        source_faces = np.concatenate([self._high.faces[part] for part in pair.highs], dtype=np.int32)
        group = Group.of(self._source, source_faces, self._low.mesh.take_faces(faces))
        self._group_ids[faces], self._places[faces] = index, np.arange(len(faces))
        centers = group.target.positions[group.target.faces].mean(axis=1)
        self.gaps[faces] = closest_points(group.source.bvh, centers).distances
        return group

    def matcher(self, faces: I32_1D, tracing: Tracing) -> GroupMatcher:
        """For a target that is made of these faces of the low poly."""
        return GroupMatcher(self._source, tracing, self._groups, self._group_ids[faces], self._places[faces])

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"low": self._low.labels(pair.lows), "high": self._high.labels(pair.highs), "by_name": pair.by_name}
            for pair in self._pairs
        ]
