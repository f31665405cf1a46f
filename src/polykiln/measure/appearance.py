"""A source's look from all round, kept so that many dressed stand-ins can be judged against it quickly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map
from polykiln.measure.compare import VIEW_COUNT, differences, outline_of, view_rays
from polykiln.measure.sight import Subject

# The outline is a thin share of these, and needs this many to be measured to a few percent.
_RAYS_PER_VIEW = 40_000
# In sRGB steps. A degree changes a diffuse surface's light by about one, and a wrong outline shows the background.
_STEPS_PER_DEGREE, _STEPS_PER_WRONG_PIXEL = 1.0, 128.0


@dataclass(frozen=True)
class AppearanceError:
    """As in a `Comparison`."""

    normal_angle_deg: float
    color_error: float
    silhouette_share: float

    @property
    def combined(self) -> float:
        """About the mean error of a lit picture, in sRGB steps."""
        shading = _STEPS_PER_DEGREE * self.normal_angle_deg + self.color_error
        return (1 - self.silhouette_share) * shading + self.silhouette_share * _STEPS_PER_WRONG_PIXEL


class Appearance:
    def __init__(self, mesh: Mesh, materials: Sequence[Material]) -> None:
        subject, outline = Subject(mesh, materials), outline_of(mesh.positions)
        self._rays = [view_rays(outline, view, _RAYS_PER_VIEW) for view in range(VIEW_COUNT)]
        self._sights = parallel_map(lambda rays: subject.look(*rays, culling=True), self._rays)

    def error_of(self, mesh: Mesh, materials: Sequence[Material]) -> AppearanceError:
        subject = Subject(mesh, materials)
        subject.shader.decode(["color", "normal"])
        sums = parallel_map(
            lambda view: differences(self._sights[view], subject.look(*self._rays[view], culling=True), subject),
            range(VIEW_COUNT),
        )
        ours, theirs, both, angles, color_errors, _ = map(float, np.sum(sums, axis=0))
        either, shared = max(ours + theirs - both, 1), max(both, 1)
        return AppearanceError(math.degrees(angles / shared), 255 * color_errors / shared, 1 - both / either)
