"""Each cached stage: what it depends on, and how it is computed. Nothing runs until it is pulled."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from polykiln.compiler.bake import bake, expect_bake, source_maps, surface_detail
from polykiln.compiler.bake.ids import IdPalette
from polykiln.compiler.collision import Collision, collision_shapes
from polykiln.compiler.simplify import Guide, simplify, simplify_keeping_uvs
from polykiln.core.arrays import F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.measure.backfaces import shows_back_faces
from polykiln.pipeline.assemble import Placement, place
from polykiln.pipeline.atlases import Atlased, lay_out, layout_size
from polykiln.pipeline.exact import unrounded
from polykiln.pipeline.fingerprints import key_of, stamps_of
from polykiln.pipeline.high_poly import HighPoly
from polykiln.pipeline.importance import take_paint
from polykiln.pipeline.impostor import BakedImpostor, make_impostor
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.levels import (
    Level,
    Shape,
    bare,
    collapsed_or_proxy,
    lower_levels,
    measured_from_finest,
    with_proxies,
)
from polykiln.pipeline.map_files import BakedAtlas, encode_maps
from polykiln.pipeline.mirror import in_partner_parts, partner_parts, simplify_mirrored, without_second_half_in_atlases
from polykiln.pipeline.options import DEFAULT_TEXTURE_SIZE
from polykiln.pipeline.paint import paint
from polykiln.pipeline.plan import plan_build
from polykiln.pipeline.preview import clustered, for_preview
from polykiln.pipeline.sides import backs_would_show
from polykiln.pipeline.source import Source, prepare_source, source_inputs
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.symmetry import Symmetry, find_symmetry
from polykiln.pipeline.texture_sets import refuse_too_many_sets, sheets_of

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


def _has_materials_to_merge(source: Source) -> bool:
    modes = [source.materials[index].alpha_mode for index in np.flatnonzero(np.bincount(source.mesh.material_ids))]
    return len(set(modes)) < len(modes)


class Graph:
    def __init__(
        self, job: Job, stages: Stages, content_key: str, stamps: dict[Path, object], *, preview: bool
    ) -> None:
        self.options = options = job.options
        self.stages = stages
        self._is_preview = preview

        def prepare() -> Source:
            source = prepare_source(job.model, job.name, options, stages)
            # Otherwise the new content would be stored under the old content's key.
            if stamps_of(stamps) != stamps:
                raise PolykilnError("it changed while it was being read. Build it again.")
            return source

        self.source_key = key_of("source", content_key, *source_inputs(options, job.name))
        self.source = stages.pull(
            "source",
            self.source_key,
            prepare,
            covers=("read", "clean"),
            # A sculpt that is being saved again and again is not worth a place on disk each time.
            store=not preview,
            is_worth_storing=lambda source: len(source.mesh.faces) <= _MOST_FACES_STORED,
        )
        mesh, importance = self.source.mesh, None
        if options.importance:
            mesh, importance = take_paint(mesh, options.importance)
            self.source = replace(self.source, mesh=mesh)
        self._model, self._locks_border = job.model, options.lock_border and not preview
        self.guide = Guide(
            mesh,
            self.source.materials,
            paint=importance,
            lock_border=self._locks_border,
            bvh=lambda: self.high_poly().bvh,
        )
        self.source_maps = tuple(source_maps(mesh, self.source.materials))
        wears_own = bool(mesh.uv_sets) and not (options.merge and _has_materials_to_merge(self.source))
        self.plan = plan_build(options, triangles=len(mesh.faces), wears_own=wears_own, source_maps=self.source_maps)
        if self.plan.look == "baked":
            refuse_too_many_sets(self.source, options.texture_sets)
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
        inputs = self._locks_border, *inputs
        key, slot = key_of(slot, self._is_preview, *inputs), f"preview {slot}" if self._is_preview else slot
        value = self.stages.pull(
            slot, key, compute, covers=covers, store=not self._is_preview, is_worth_storing=is_worth_storing
        )
        return Keyed(key, value)

    def high_poly(self) -> HighPoly:
        id_by = self.options.id_by
        key = key_of(self.source_key, id_by)
        return self.stages.pull("high poly", key, lambda: HighPoly(self.source, self.stages, id_by), store=False)

    @property
    def allows_proxies(self) -> bool:
        """A proxy has none of the source's vertices or UVs."""
        return not (self._is_preview or self.plan.mirror or self.options.keep_uvs or self.guide.has_locks)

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

    def in_own_pieces(self, shape: Keyed[Mesh], meshes: list[Mesh]) -> list[Mesh]:
        """With each mirrored half in the piece that it stands for."""
        symmetry, parts = self.symmetry, self.source.mesh.part_ids
        if symmetry is None or len(self.source.pieces) == 1:
            return meshes
        partners = self._pull(
            "partners", (shape.key,), lambda: partner_parts(symmetry, shape.value, self.high_poly().bvh, parts)
        )
        return [in_partner_parts(mesh, partners.value) for mesh in meshes]

    def finest_shape(self) -> Keyed[Mesh]:
        return Keyed(self._finest.key, self._finest.value.mesh)

    @functools.cached_property
    def _finest(self) -> Keyed[Shape]:
        mesh, ceiling, symmetry = self.source.mesh, self.plan.ceiling, self.symmetry
        if self.plan.keeps_triangles:
            return Keyed(self.source_key, Shape(bare(mesh)))
        if self.plan.look == "source":
            return Keyed((kept := self.on_own_uvs()).key, Shape(bare(kept.value)))

        def compute() -> Shape:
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
                reduced = reduce(
                    start, triangles=ceiling, max_error=self.max_error, draft=self._is_preview, guide=self.guide
                )
                if not self.allows_proxies or self.max_error or ceiling is None:
                    return Shape(reduced)
                return collapsed_or_proxy(reduced, ceiling, self.high_poly().proxies)

        return self._pull("simplify", (self.source_key, ceiling, self.max_error, symmetry), compute, ("simplify",))

    def on_own_uvs(self) -> Keyed[Mesh]:
        mesh, ceiling = self.source.mesh, self.plan.ceiling
        if self.plan.keeps_triangles:
            return Keyed(self.source_key, mesh)

        def compute() -> Mesh:
            with self.stages.running("simplify"):
                return simplify_keeping_uvs(mesh, triangles=ceiling, max_error=self.max_error, guide=self.guide)

        return self._pull("simplify", (self.source_key, ceiling, self.max_error, "own UVs"), compute, ("simplify",))

    def locked_points(self) -> F64_2D:
        def compute() -> F64_2D:
            scene, layout = self._model.read(up=self.options.up, unit=self.options.unit), self.source.layout
            points = self.source.mesh.positions[self.guide.locked]
            return unrounded(points, scene, layout.frame.working_from_scene @ layout.scene_from_roots)

        return self._pull("locks", (self.source_key,), compute).value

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

    def shared_atlases(self, shape: Keyed[Mesh]) -> Keyed[Atlased]:
        """LOD0's. Maps that are added to the source's own go on one."""
        options, is_baked = self.options, self.plan.look == "baked"
        density = options.texel_density and options.texel_density * self.placement(shape.value).diagonal
        by = options.texture_sets if is_baked else None
        parts_blend_modes = is_baked and options.merge and len({piece.alpha_mode for piece in self.source.pieces}) > 1
        atlases = options.atlases if is_baked else 1
        return self._laid_out(0, shape, self.texture_size, density, atlases, by, parts_blend_modes)

    def own_atlas(self, level: int, shape: Keyed[Mesh], size: int) -> Keyed[Atlased]:
        return self._laid_out(level, shape, size, None, 1, None, False)

    def _laid_out(
        self,
        level: int,
        shape: Keyed[Mesh],
        size: int,
        density: float | None,
        atlases: int,
        by: str | None,
        parts_blend_modes: bool,
    ) -> Keyed[Atlased]:
        """The key stands for the mesh alone, which several sizes may share."""
        has_one_size = not (density or parts_blend_modes)
        side, mesh = layout_size(size) if has_one_size else size, shape.value

        def compute() -> Atlased:
            high_poly = self.high_poly()
            high_poly.start()
            source = high_poly.for_baking if self.plan.follows_detail else None
            with self.stages.running("unwrap", f"LOD{level}"):
                return lay_out(
                    mesh,
                    sheets_of(high_poly, mesh, by=by, parts_blend_modes=parts_blend_modes),
                    size=side,
                    texels_per_unit=density,
                    atlases=atlases,
                    detail=None if source is None else surface_detail(source, mesh),
                    symmetry=self.symmetry,
                )

        inputs = shape.key, side, density, atlases, by, parts_blend_modes, self.plan.follows_detail
        layout = self._pull(f"unwrap {level}", inputs, compute, ("unwrap",))
        return Keyed(layout.key, layout.value.resized(size)) if has_one_size else layout

    def baked(self, level: int, target: Keyed[Atlased], atlas: int, maps: tuple[str, ...]) -> BakedAtlas:
        device, rays, size = self.options.device, self.options.occlusion_rays, target.value.pages[atlas].size
        # A map that was asked for by name is delivered even when it is flat.
        may_be_constant = () if self.options.maps else ("roughness", "metallic", "emissive")
        label = f"LOD{level}" + f", atlas {atlas}" * bool(atlas)

        def compute() -> BakedAtlas:
            source, mesh = self.high_poly().for_baking, target.value.mesh
            with self.stages.running("bake", label) as progress:
                baked = bake(
                    source,
                    without_second_half_in_atlases(mesh) if self.symmetry else mesh,
                    size=size,
                    maps=maps,
                    atlas=atlas,
                    effort_size=max(page.size for page in target.value.pages),
                    device=device,
                    occlusion_rays=rays,
                    progress=progress,
                )
            with self.stages.running("encode", label):
                return encode_maps(baked, may_be_constant=may_be_constant)

        inputs = target.key, size, maps, device, rays, may_be_constant, "id" in maps and self.options.id_by
        # A warning tells of trouble with the device, which the next build may not have.
        slot = f"bake {level} {atlas}"
        return self._pull(slot, inputs, compute, ("bake", "encode"), lambda baked: not baked.warnings).value

    def levels(self, finest: Keyed[Mesh], budgets: tuple[int, ...]) -> Keyed[list[Level]]:
        """All of them, each with its distance from the source."""
        listed = len(set(budgets).intersection((self.options.triangles or ())[1:]))
        rules: dict[str, Any] = {
            "all_free": self.options.bake_lods,
            "keep_uvs": self.options.keep_uvs,
            "listed": listed,
        }

        def compute() -> list[Level]:
            measure, proxies = self.high_poly().distance_to, self.high_poly().proxies
            with self.stages.running("levels"):
                first = Level(finest.value, measure(finest.value), kind=self._finest.value.kind)
                levels = [first, *lower_levels(first, budgets, measure, self.symmetry, guide=self.guide, **rules)]
                if self.allows_proxies:
                    return with_proxies(levels, budgets, proxies)
                return measured_from_finest(levels) if self.symmetry else levels

        return self._pull("levels", (finest.key, budgets, *rules.values()), compute, ("levels",))

    def impostor(self) -> BakedImpostor | None:
        if not self.options.impostor or self._is_preview:
            return None
        maps = sorted({*self.source_maps, *self.plan.maps})

        def compute() -> BakedImpostor:
            source = self.high_poly().for_baking
            with self.stages.running("impostor"):
                return make_impostor(source, self.texture_size, maps)

        return self._pull("impostor", (self.source_key, self.texture_size, maps), compute, ("impostor",)).value

    def collision(self, shape: Keyed[Mesh]) -> Collision | None:
        wanted = self.options.collision
        if wanted is None or self._is_preview:
            return None

        def compute() -> Collision:
            with self.stages.running("collision"):
                return collision_shapes(shape.value, wanted)

        return self._pull("collision", (shape.key, wanted), compute, ("collision",)).value

    def shows_backs(self, shape: Keyed[Mesh]) -> bool:
        """A preview does not wait to find out."""
        return self._is_preview or self._pull("sides", (shape.key,), lambda: shows_back_faces(shape.value)).value

    def sides_of_pieces(self, shape: Keyed[Mesh]) -> list[bool]:
        """Whether each is double-sided in a bake. Opaque ones all are, if some must be and nobody could tell."""
        pieces = self.source.pieces
        sides = [self.shows_backs(shape) if piece.double_sided is None else piece.double_sided for piece in pieces]
        opaque = [piece.alpha_mode == "opaque" for piece in pieces]
        if len({side for side, is_opaque in zip(sides, opaque, strict=True) if is_opaque}) < 2:
            return sides
        if self._pull("shared sides", (shape.key,), lambda: backs_would_show(shape.value, sides, opaque)).value:
            return sides
        return [side or is_opaque for side, is_opaque in zip(sides, opaque, strict=True)]

    def id_colors(self) -> dict[str, str]:
        def compute() -> dict[str, str]:
            legend = IdPalette(self.source.mesh, self.high_poly().id_names).legend
            return {name: f"#{bytes(color).hex()}" for name, color in legend.items()}

        return self._pull("id colors", (self.source_key, self.options.id_by), compute).value
