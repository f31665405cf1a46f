"""Each cached stage: what it depends on, and how it is computed. Nothing runs until it is pulled."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, TypeVar

from polykiln.compiler.bake import bake, source_maps, surface_detail
from polykiln.compiler.simplify import simplify
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.measure.backfaces import shows_back_faces
from polykiln.pipeline.assemble import Placement, place
from polykiln.pipeline.atlases import PACKED_MAPS, Atlased, BakedAtlas, encode_maps, lay_out, lay_out_at_density
from polykiln.pipeline.fingerprints import key_of, stamps_of
from polykiln.pipeline.high_poly import HighPoly
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.levels import Level, bare, lower_levels
from polykiln.pipeline.options import DEFAULT_TEXTURE_SIZE
from polykiln.pipeline.paint import paint
from polykiln.pipeline.plan import plan_build
from polykiln.pipeline.source import Source, prepare_source
from polykiln.pipeline.stages import Stages

Value = TypeVar("Value")

_PREVIEW_TEXTURE_SIZE = 512
_PREVIEW_MAPS = ("normal", "color", "roughness", "metallic", "emissive")


@dataclass(frozen=True)
class Keyed(Generic[Value]):
    """A value, and the key that stands for it in the keys of what is made from it."""

    key: str
    value: Value


class Graph:
    def __init__(
        self, job: Job, stages: Stages, content_key: str, stamps: dict[Path, object], *, preview: bool
    ) -> None:
        self.options = options = job.options
        self.stages = stages
        self._is_preview = preview

        def prepare() -> Source:
            source = prepare_source(job.model, options, stages)
            # Otherwise the new content would be stored under the old content's key.
            if stamps_of(stamps) != stamps:
                raise PolykilnError("it changed while it was being read. Build it again.")
            return source

        self.source_key = key_of("source", content_key, options.rotate, options.crop, options.crease_angle)
        # A sculpt that is being saved again and again is not worth a place on disk each time.
        self.source = stages.pull("source", self.source_key, prepare, covers=("read", "clean"), store=not preview)
        mesh = self.source.mesh
        self.source_maps = tuple(source_maps(mesh, self.source.materials))
        self.plan = plan_build(
            options, triangles=len(mesh.faces), has_uvs=bool(mesh.uv_sets), source_maps=self.source_maps
        )
        if preview:
            size = min(self.texture_size, _PREVIEW_TEXTURE_SIZE)
            self.options = replace(options, lods=1, texture_size=size, texel_density=None, device="cpu")
            maps = tuple(name for name in self.plan.maps if name in _PREVIEW_MAPS)
            self.plan = replace(self.plan, maps=maps or ("normal",) * (self.plan.look == "baked"), follows_detail=False)

    @property
    def texture_size(self) -> int:
        return self.options.texture_size or DEFAULT_TEXTURE_SIZE

    def _pull(
        self, slot: str, inputs: tuple[object, ...], compute: Callable[[], Value], covers: tuple[str, ...] = ()
    ) -> Keyed[Value]:
        key, slot = key_of(slot, self._is_preview, *inputs), f"preview {slot}" if self._is_preview else slot
        value = self.stages.pull(slot, key, compute, covers=covers, store=not self._is_preview)
        return Keyed(key, value)

    def high_poly(self) -> HighPoly:
        """Starts building the search structures, so call it only from a stage that is really running."""
        return self.stages.pull(
            "high poly", self.source_key, lambda: HighPoly(self.source, self.stages), covers=(), store=False
        )

    def placement(self, finest: Mesh) -> Placement:
        return place(self.source.layout.frame, finest, height=self.options.height, pivot=self.options.pivot)

    def finest_shape(self) -> Keyed[Mesh]:
        if self.plan.keeps_triangles:
            return Keyed(self.source_key, bare(self.source.mesh))
        length, max_error = self.options.max_error, None
        if length:
            max_error = length.amount / (1.0 if length.is_share else self.placement(self.source.mesh).diagonal)

        def compute() -> Mesh:
            self.high_poly()
            with self.stages.running("simplify"):
                mesh, ceiling = self.source.mesh, self.plan.ceiling
                return simplify(mesh, triangles=ceiling, max_error=max_error, draft=self._is_preview)

        return self._pull("simplify", (self.source_key, self.plan.ceiling, max_error), compute, ("simplify",))

    def painted(self, level: int, shape: Keyed[Mesh]) -> Keyed[Mesh]:
        def compute() -> Mesh:
            high_poly = self.high_poly()
            with self.stages.running("paint", f"LOD{level}"):
                return paint(high_poly, shape.value)

        return self._pull(f"paint {level}", (shape.key,), compute, ("paint",))

    def atlased(self, level: int, shape: Keyed[Mesh], *, atlases: int, size: int | None = None) -> Keyed[Atlased]:
        """Without a `size`, at the one that the options give."""
        density = None
        if size is None and self.options.texel_density:
            density = self.options.texel_density * self.placement(shape.value).diagonal
        side = size or self.texture_size

        def compute() -> Atlased:
            source = self.high_poly().for_baking if self.plan.follows_detail else None
            with self.stages.running("unwrap", f"LOD{level}"):
                detail = None if source is None else surface_detail(source, shape.value)
                if density:
                    return lay_out_at_density(shape.value, texels_per_unit=density, atlases=atlases, detail=detail)
                return lay_out(shape.value, size=side, atlases=atlases, detail=detail)

        inputs = shape.key, side, density, atlases, self.plan.follows_detail
        return self._pull(f"unwrap {level}", inputs, compute, ("unwrap",))

    def baked(self, level: int, target: Keyed[Atlased], atlas: int, maps: tuple[str, ...]) -> BakedAtlas:
        device, rays = self.options.device, self.options.occlusion_rays
        # A map that was asked for by name is delivered even when it is flat.
        may_be_constant = () if self.options.maps else PACKED_MAPS[1:]
        label = f"LOD{level}" + f", atlas {atlas}" * bool(atlas)

        def compute() -> BakedAtlas:
            source, mesh, size = self.high_poly().for_baking, target.value.mesh, target.value.size
            with self.stages.running("bake", label) as progress:
                baked = bake(
                    source,
                    mesh,
                    size=size,
                    maps=maps,
                    atlas=atlas,
                    device=device,
                    occlusion_rays=rays,
                    progress=progress,
                )
            with self.stages.running("encode", label):
                return encode_maps(baked, may_be_constant=may_be_constant)

        inputs = target.key, maps, device, rays, may_be_constant
        return self._pull(f"bake {level} {atlas}", inputs, compute, ("bake", "encode")).value

    def levels(self, finest: Keyed[Mesh], budgets: tuple[int, ...]) -> Keyed[list[Level]]:
        """All of them, each with its distance from the source."""

        def compute() -> list[Level]:
            measure = self.high_poly().distance_to
            with self.stages.running("levels"):
                first = Level(finest.value, measure(finest.value))
                return [first, *lower_levels(first, budgets, measure, all_free=self.options.bake_lods)]

        return self._pull("levels", (finest.key, budgets, self.options.bake_lods), compute, ("levels",))

    def shows_backs(self, shape: Keyed[Mesh]) -> bool:
        return self._pull("sides", (shape.key,), lambda: shows_back_faces(shape.value)).value
