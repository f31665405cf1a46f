"""What every cached stage of one build starts from: the source, the plan, and the means to pull a result."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from polykiln.compiler.bake import source_maps
from polykiln.compiler.bake.source import used_materials
from polykiln.compiler.simplify import Guide
from polykiln.core.arrays import F32_2D
from polykiln.core.mesh import Mesh
from polykiln.geometry.bvh import build_bvh
from polykiln.measure.motion import points_in_motion
from polykiln.pipeline.assemble import Placement, place
from polykiln.pipeline.dressing.texture_sets import refuse_too_many_sets
from polykiln.pipeline.fingerprints import key_of, refuse_if_changed
from polykiln.pipeline.hiding import Seen, without_hidden
from polykiln.pipeline.high_poly import HighPoly
from polykiln.pipeline.jobs import Job
from polykiln.pipeline.motion.movers import moving_pieces
from polykiln.pipeline.motion.poses import Poser, choose_moments
from polykiln.pipeline.options.levels import DEFAULT_TRIANGLES
from polykiln.pipeline.options.maps import DEFAULT_TEXTURE_SIZE
from polykiln.pipeline.parts.importance import take_paint
from polykiln.pipeline.parts.left_out import Selection
from polykiln.pipeline.parts.many_parts import why_parts_must_merge
from polykiln.pipeline.plan import Goal, goals_of, plan_build
from polykiln.pipeline.preview import for_preview
from polykiln.pipeline.source import Source, prepare_source, source_inputs
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.symmetry import Symmetry, find_symmetry

if TYPE_CHECKING:
    from polykiln.pipeline.subdiv.start import Start

Value = TypeVar("Value")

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
        options = job.options
        self.model = Selection(job, stages, content_key)
        self.stages, self.is_preview = stages, preview
        self._locks_border = options.lock_border and not preview

        reading = None
        if options.as_ == "subdiv":
            from polykiln.pipeline.subdiv.start import read_source, start_of, subdiv_plan

            reading = read_source(self.model, options, stages, content_key)
            options = replace(options, subdivide=reading.level)
            job = replace(job, options=options)

        self.seen = self._whole_source(job, content_key, stamps)
        if reason := why_parts_must_merge(self.seen.source, options):
            options = replace(options, merge=True)
            merged = self._whole_source(replace(job, options=options), content_key, stamps)
            source = replace(merged.source, spare_nodes=(), warnings=(*merged.source.warnings, reason))
            self.seen = Seen(source, key_of(merged.key, reason))
        self.options = options
        self.whole, _ = take_paint(self.seen.source.mesh, options.importance)
        materials = self.seen.source.materials
        self.source_maps = tuple(source_maps(self.whole, materials))
        wears_own = bool(self.whole.uv_sets) and not (options.merge and _has_materials_to_merge(self.seen.source))
        self.plan = plan_build(
            options, triangles=len(self.whole.faces), wears_own=wears_own, source_maps=self.source_maps
        )
        self.subdiv: Start | None = None
        if reading and not preview:
            self.subdiv = start_of(self.model, reading, self.seen, self.whole, options, stages)
            self.plan = subdiv_plan(self.subdiv, self.seen, options, wears_own=wears_own, source_maps=self.source_maps)
        if self.plan.look == "baked":
            refuse_too_many_sets(self.seen.source, options.texture_sets)
        if preview:
            self.options, self.plan = for_preview(options, self.plan)

        layout = self.seen.source.layout
        self.poses = Poser(layout).poses(choose_moments(layout, self.whole)) if layout.motion else []
        # A locked border would hold the edge of what was removed.
        if (options.merge or not self.plan.keeps_triangles) and not (
            options.keep_hidden or options.lock_border or preview or (self.subdiv and self.subdiv.cage)
        ):
            self.seen = without_hidden(self.seen, stages, self.poses, triangles=self.plan.ceiling or DEFAULT_TRIANGLES)
        mesh, importance = take_paint(self.seen.source.mesh, options.importance)
        self.source, self.source_key = replace(self.seen.source, mesh=mesh), self.seen.key
        self.guide = Guide(
            mesh,
            materials,
            paint=importance,
            lock_border=self._locks_border,
            bvh=lambda: self.high_poly().bvh,
            poses=self.poses if self.deforms else (),
            moving=moving_pieces(self.source),
        )

    def _whole_source(self, job: Job, content_key: str, stamps: dict[Path, object]) -> Seen:
        def prepare() -> Source:
            source = prepare_source(self.model, job.name, job.options, self.stages)
            refuse_if_changed(stamps)
            return source

        key = key_of("source", content_key, self.model.nodes, *source_inputs(job.options, job.name))
        source = self.stages.pull(
            "merged source" if job.options.merge else "source",
            key,
            prepare,
            covers=("read", "clean", *(["transfer"] if job.options.rig else [])),
            # A sculpt that is being saved again and again is not worth a place on disk each time.
            store=not self.is_preview,
            is_worth_storing=lambda source: len(source.mesh.faces) <= _MOST_FACES_STORED,
        )
        self.model.release()
        return Seen(source, key)

    def pull(
        self,
        slot: str,
        inputs: tuple[object, ...],
        compute: Callable[[], Value],
        covers: tuple[str, ...] = (),
        is_worth_storing: Callable[[Value], bool] = lambda _: True,
    ) -> Keyed[Value]:
        inputs = self._locks_border, *inputs
        key, slot = key_of(slot, self.is_preview, *inputs), f"preview {slot}" if self.is_preview else slot
        value = self.stages.pull(
            slot, key, compute, covers=covers, store=not self.is_preview, is_worth_storing=is_worth_storing
        )
        return Keyed(key, value)

    @property
    def texture_size(self) -> int:
        return self.options.texture_size or DEFAULT_TEXTURE_SIZE

    @functools.cached_property
    def goals(self) -> tuple[Goal, ...]:
        """Of the first levels, as far as they are given by an error."""
        return goals_of(self.options, lambda: self.placement(self.source.mesh).diagonal)

    @property
    def max_error(self) -> float | None:
        """LOD0's, in diagonals."""
        return self.goals[0].error if self.goals else None

    @property
    def deforms(self) -> bool:
        return any(part.deforms for part in self.source.layout.parts)

    @functools.cached_property
    def points_in_motion(self) -> list[F32_2D]:
        return points_in_motion(self.source.mesh, self.poses)

    def placement(self, finest: Mesh) -> Placement:
        return place(self.source.layout.frame, finest, height=self.options.height, pivot=self.options.pivot)

    def high_poly(self) -> HighPoly:
        id_by = self.options.id_by
        key = key_of(self.source_key, id_by)
        return self.stages.pull("high poly", key, lambda: HighPoly(self.source, self.stages, id_by), store=False)

    @functools.cached_property
    def symmetry(self) -> Symmetry | None:
        """None unless the asset is mirrored."""
        axis_name = self.plan.mirror
        if axis_name is None:
            return None

        def compute() -> Symmetry:
            # The edge of what was removed is not symmetric.
            mesh = self.whole
            bvh = build_bvh(mesh.positions, mesh.faces) if self.seen.removed_triangles else self.high_poly().bvh
            with self.stages.running("mirror"):
                return find_symmetry(mesh, self.source.materials, bvh, axis_name)

        return self.pull("mirror", (self.source_key, axis_name), compute, ("mirror",)).value


def _has_materials_to_merge(source: Source) -> bool:
    modes = [material.alpha_mode for material in used_materials(source.mesh, source.materials)]
    return len(set(modes)) < len(modes)
