"""Makes a bake show, at each point of the base, the point of the source that vectors take it to."""

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.bake.matching import Matcher, Matches
from polykiln.compiler.bake.tracing import Tracing
from polykiln.compiler.displace.overhangs import Overhangs
from polykiln.core.arrays import F32_2D, I32_1D
from polykiln.core.mesh import Mesh
from polykiln.geometry.sampling import face_areas


class OverhangMatcher(Matcher):
    """A ray from the base would see the top of an overhang, where the displaced surface has its underside."""

    def __init__(self, source: BakeSource, target: Mesh, tracing: Tracing, overhangs: Overhangs) -> None:
        super().__init__(source, target, tracing)
        self._overhangs = overhangs
        self._places = np.full(len(target.faces), -1, np.int32)
        self._places[overhangs.faces] = np.arange(len(overhangs.faces))

    def match(self, faces: I32_1D, barycentrics: F32_2D) -> Matches:
        matches, mesh = super().match(faces, barycentrics), self.source.mesh
        at = np.flatnonzero(self._places[faces] >= 0)
        if len(at):
            near = self._overhangs.near(self._places[faces[at]], barycentrics[at])
            found = self.source.locator.closest(near, self.cage.parts[faces[at]])
            matches.faces[at], matches.barycentrics[at] = found.faces, found.barycentrics
            matches.face_areas[at] = face_areas(mesh.positions, mesh.faces[found.faces])
        return matches
