"""The source's search structures, built in the background while it is being simplified."""

import functools

from polykiln.compiler.bake import BakeSource
from polykiln.core.arrays import F32_2D
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import Background
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.rays import RayScene
from polykiln.measure.distance import SurfaceDistance, sample_surface, surface_distance
from polykiln.pipeline.source import Source
from polykiln.pipeline.stages import Stages


class HighPoly:
    def __init__(self, source: Source, stages: Stages) -> None:
        mesh = source.mesh

        def build_rays() -> RayScene:
            with stages.running("index", "for rays"):
                return RayScene(mesh.positions, mesh.faces)

        def build_nearest() -> tuple[Bvh, F32_2D]:
            with stages.running("index", "for distances"):
                return build_bvh(mesh.positions, mesh.faces), sample_surface(mesh.positions, mesh.faces)

        self.source = source
        self.rays = Background(build_rays).result
        self._nearest = Background(build_nearest).result

    @property
    def bvh(self) -> Bvh:
        return self._nearest()[0]

    @functools.cached_property
    def for_baking(self) -> BakeSource:
        return BakeSource(self.source.mesh, self.source.materials, self.rays(), self.bvh)

    def distance_to(self, result: Mesh) -> SurfaceDistance:
        mesh, (bvh, samples) = self.source.mesh, self._nearest()
        return surface_distance(mesh.positions, mesh.faces, bvh, result, source_samples=samples)
