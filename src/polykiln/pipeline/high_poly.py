"""The source's search structures, each built once, in the background or when it is first wanted."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.proxy import Proxies
from polykiln.core.arrays import F32_2D
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import Background
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.rays import RayScene
from polykiln.measure.distance import SurfaceDistance, sample_surface, surface_distance
from polykiln.pipeline.motion.movers import movers_of
from polykiln.pipeline.names import id_names
from polykiln.pipeline.source import Source
from polykiln.pipeline.stages import Stages

Result = TypeVar("Result")


class _Once(Generic[Result]):
    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work
        self._running: Background[Result] | None = None
        self._starting = threading.Lock()

    def start(self) -> Background[Result]:
        with self._starting:
            self._running = self._running or Background(self._work)
            return self._running

    def __call__(self) -> Result:
        return self.start().result()


class HighPoly:
    def __init__(self, source: Source, stages: Stages, id_by: str) -> None:
        mesh = source.mesh

        def build_rays() -> RayScene:
            with stages.running("index", "for rays"):
                return RayScene(mesh.positions, mesh.faces)

        def build_nearest() -> tuple[Bvh, F32_2D]:
            with stages.running("index", "for distances"):
                return build_bvh(mesh.positions, mesh.faces), sample_surface(mesh.positions, mesh.faces)

        self.source = source
        self.id_names = id_names(source.layout.groups, source.part_names, source.materials, id_by)
        self._rays, self._nearest = _Once(build_rays), _Once(build_nearest)
        self.proxies = _Once(lambda: Proxies(mesh, source.materials, self._rays(), self.bvh))
        self._for_baking: BakeSource | None = None
        self._preparing = threading.Lock()

    def start(self) -> None:
        self._rays.start()
        self._nearest.start()

    @property
    def bvh(self) -> Bvh:
        return self._nearest()[0]

    @property
    def for_baking(self) -> BakeSource:
        """The same one for every thread, since a GPU's copy belongs to it."""
        with self._preparing:
            if self._for_baking is None:
                self.start()
                source = self.source
                self._for_baking = BakeSource(
                    source.mesh, source.materials, self._rays(), self.bvh, self.id_names, movers_of(source)
                )
            return self._for_baking

    def distance_to(self, result: Mesh) -> SurfaceDistance:
        mesh, (bvh, samples) = self.source.mesh, self._nearest()
        return surface_distance(mesh.positions, mesh.faces, bvh, result, source_samples=samples)
