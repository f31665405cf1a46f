"""Each cached stage: what it depends on, and how it is computed. Nothing runs until it is pulled."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from polykiln.compiler.bake import bake, expect_bake, source_maps, surface_detail
from polykiln.compiler.simplify import simplify
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.measure.backfaces import shows_back_faces
from polykiln.pipeline.assemble import Placement, place
from polykiln.pipeline.atlases import (
    PACKED_MAPS,
    Atlased,
    BakedAtlas,
    encode_maps,
    lay_out,
    layout_size,
    sizes_for_density,
)
from polykiln.pipeline.fingerprints import key_of, stamps_of
from polykiln.pipeline.high_poly import HighPoly
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.levels import Level, bare, lower_levels, measured_from_finest
from polykiln.pipeline.mirror import in_partner_parts, partner_parts, simplify_mirrored, without_second_half_in_atlases
from polykiln.pipeline.options import DEFAULT_TEXTURE_SIZE
from polykiln.pipeline.paint import paint
from polykiln.pipeline.plan import plan_build
from polykiln.pipeline.preview import clustered, for_preview
from polykiln.pipeline.source import Source, prepare_source
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.symmetry import Symmetry, find_symmetry

Value = TypeVar("Value")

# The search structures take about as much memory as the simplifier, so a larger source never has both at once.
_MOST_FACES_INDEXED_EARLY = 4_000_000
# A larger source is read again about as fast as it is loaded, and would push many bakes out of the cache.
_MOST_FACES_STORED = 4_000_000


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

        self.source_key = key_of(
            "source", content_key, options.up, options.unit, options.rotate, options.crop, options.crease_angle
        )
        self.source = stages.pull(
            "source",
            self.source_key,
            prepare,
            covers=("read", "clean"),
            # A sculpt that is being saved again and again is not worth a place on disk each time.
            store=not preview,
            is_worth_storing=lambda source: len(source.mesh.faces) <= _MOST_FACES_STORED,
        )
        mesh = self.source.mesh
        self.source_maps = tuple(source_maps(mesh, self.source.materials))
        self.plan = plan_build(
            options, triangles=len(mesh.faces), has_uvs=bool(mesh.uv_sets), source_maps=self.source_maps
        )
        if preview:
            self.options, self.plan = for_preview(options, self.plan)

    @property
    def texture_size(self) -> int:
        return self.options.texture_size or DEFAULT_TEXTURE_SIZE

    def _pull(
        self,
        slot: str,
        inputs: tuple[object, ...],
        compute: Callable[[], Value],
        covers: tuple[str, ...] = (),
        is_worth_storing: Callable[[Value], bool] = lambda _: True,
    ) -> Keyed[Value]:
        key, slot = key_of(slot, self._is_preview, *inputs), f"preview {slot}" if self._is_preview else slot
        value = self.stages.pull(
            slot, key, compute, covers=covers, store=not self._is_preview, is_worth_storing=is_worth_storing
        )
        return Keyed(key, value)

    def high_poly(self) -> HighPoly:
        return self.stages.pull("high poly", self.source_key, lambda: HighPoly(self.source, self.stages), store=False)

    def placement(self, finest: Mesh) -> Placement:
        return place(self.source.layout.frame, finest, height=self.options.height, pivot=self.options.pivot)

    @functools.cached_property
    def symmetry(self) -> Symmetry | None:
        """None unless the asset is mirrored."""
        axis_name = self.plan.mirror
        if axis_name is None:
            return None

        def compute() -> Symmetry:
            bvh = self.high_poly().bvh
            with self.stages.running("mirror"):
                return find_symmetry(self.source.mesh, self.source.materials, bvh, axis_name)

        return self._pull("mirror", (self.source_key, axis_name), compute, ("mirror",)).value

    def in_own_parts(self, shape: Keyed[Mesh], meshes: list[Mesh]) -> list[Mesh]:
        """With each mirrored half in the part that it stands for."""
        symmetry, parts = self.symmetry, self.source.mesh.part_ids
        if symmetry is None or len(self.source.layout.parts) == 1:
            return meshes
        partners = self._pull(
            "partners", (shape.key,), lambda: partner_parts(symmetry, shape.value, self.high_poly().bvh, parts)
        )
        return [in_partner_parts(mesh, partners.value) for mesh in meshes]

    def finest_shape(self) -> Keyed[Mesh]:
        mesh, ceiling, symmetry = self.source.mesh, self.plan.ceiling, self.symmetry
        if self.plan.keeps_triangles:
            return Keyed(self.source_key, bare(mesh))

        def compute() -> Mesh:
            # Otherwise they are built beside the unwrapper, which leaves more of the cores idle.
            if self.plan.follows_detail and len(mesh.faces) <= _MOST_FACES_INDEXED_EARLY:
                self.high_poly().start()
            if self.plan.maps:
                expect_bake(
                    lambda: self.high_poly().for_baking,
                    len(mesh.faces),
                    size=self.texture_size,
                    maps=self.plan.maps,
                    device=self.options.device,
                    occlusion_rays=self.options.occlusion_rays,
                )
            reduce = functools.partial(simplify_mirrored, symmetry) if symmetry else simplify
            with self.stages.running("simplify"):
                start = clustered(mesh) if self._is_preview else mesh
                return reduce(start, triangles=ceiling, max_error=self.max_error, draft=self._is_preview)

        return self._pull("simplify", (self.source_key, ceiling, self.max_error, symmetry), compute, ("simplify",))

    @functools.cached_property
    def max_error(self) -> float | None:
        """In diagonals."""
        length = self.options.max_error
        if length is None:
            return None
        return length.amount / (1.0 if length.is_share else self.placement(self.source.mesh).diagonal)

    def painted(self, level: int, shape: Keyed[Mesh]) -> Keyed[Mesh]:
        def compute() -> Mesh:
            high_poly = self.high_poly()
            with self.stages.running("paint", f"LOD{level}"):
                return paint(high_poly, shape.value)

        return self._pull(f"paint {level}", (shape.key,), compute, ("paint",))

    def atlased(self, level: int, shape: Keyed[Mesh], *, atlases: int, size: int | None = None) -> Keyed[Atlased]:
        """Without a `size`, at the one that the options give."""
        if size is not None or self.options.texel_density is None:
            return self._laid_out(level, shape, atlases, size or self.texture_size)
        density = self.options.texel_density * self.placement(shape.value).diagonal
        sizes = sizes_for_density(shape.value, density, atlases=atlases, is_mirrored=self.symmetry is not None)
        layouts = (self._laid_out(level, shape, atlases, size) for size in sizes)
        return next(layout for layout in layouts if layout.value.texels_per_unit >= density)

    def _laid_out(self, level: int, shape: Keyed[Mesh], atlases: int, size: int) -> Keyed[Atlased]:
        """The key stands for the mesh alone, whatever the size."""
        side = layout_size(size)

        def compute() -> Atlased:
            self.high_poly().start()
            source = self.high_poly().for_baking if self.plan.follows_detail else None
            with self.stages.running("unwrap", f"LOD{level}"):
                detail = None if source is None else surface_detail(source, shape.value)
                return lay_out(shape.value, size=side, atlases=atlases, detail=detail, symmetry=self.symmetry)

        layout = self._pull(
            f"unwrap {level}", (shape.key, side, atlases, self.plan.follows_detail), compute, ("unwrap",)
        )
        return Keyed(layout.key, layout.value.resized(size))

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
                    without_second_half_in_atlases(mesh) if self.symmetry else mesh,
                    size=size,
                    maps=maps,
                    atlas=atlas,
                    device=device,
                    occlusion_rays=rays,
                    progress=progress,
                )
            with self.stages.running("encode", label):
                return encode_maps(baked, may_be_constant=may_be_constant)

        inputs = target.key, target.value.size, maps, device, rays, may_be_constant
        # A warning tells of trouble with the device, which the next build may not have.
        slot = f"bake {level} {atlas}"
        return self._pull(slot, inputs, compute, ("bake", "encode"), lambda baked: not baked.warnings).value

    def levels(self, finest: Keyed[Mesh], budgets: tuple[int, ...]) -> Keyed[list[Level]]:
        """All of them, each with its distance from the source."""

        def compute() -> list[Level]:
            measure = self.high_poly().distance_to
            with self.stages.running("levels"):
                first = Level(finest.value, measure(finest.value))
                levels = [first, *lower_levels(first, budgets, measure, self.symmetry, all_free=self.options.bake_lods)]
                return measured_from_finest(levels) if self.symmetry else levels

        return self._pull("levels", (finest.key, budgets, self.options.bake_lods), compute, ("levels",))

    def shows_backs(self, shape: Keyed[Mesh]) -> bool:
        """A preview does not wait to find out."""
        return self._is_preview or self._pull("sides", (shape.key,), lambda: shows_back_faces(shape.value)).value
