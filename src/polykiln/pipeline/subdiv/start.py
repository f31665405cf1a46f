"""What `--as subdiv` decides before any stage runs: which surface is the truth, and whether its faces make the cage."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.subdiv.coarsening import unsubdivided
from polykiln.compiler.subdiv.creases import hard_edges
from polykiln.compiler.subdiv.edges import Net
from polykiln.compiler.subdiv.fitting import through_its_points
from polykiln.compiler.subdiv.own_uvs import own_pages
from polykiln.compiler.subdiv.pairing import quad_cage
from polykiln.core.arrays import I32_1D
from polykiln.core.errors import PolykilnError
from polykiln.core.material import TEXTURE_SLOTS
from polykiln.core.mesh import Mesh, PolyMesh
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.hiding import Seen
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.levels import DEFAULT_TRIANGLES
from polykiln.pipeline.options.map_requests import maps_to_bake
from polykiln.pipeline.options.maps import LOOSE_MAPS, MAX_ATLASES
from polykiln.pipeline.parts.left_out import Selection
from polykiln.pipeline.plan import Plan, ceiling_of, plan_build
from polykiln.pipeline.stages import Stages
from polykiln.pipeline.subdiv.authored import Authored, Reading, authored_cage, reading_of


@dataclass(frozen=True)
class Start:
    method: str = "remeshed"  # or "kept", "paired" or "unsubdivided", which have a `cage`
    cage: PolyMesh | None = None
    pages: I32_1D | None = None  # per face, where its own UVs can take a bake
    authored: Authored | None = None
    lost_triangles: int = 0  # of the source's own cage, if it is over the budget and a new one replaces it

    @property
    def has_source_faces(self) -> bool:
        return self.method in ("kept", "paired")

    @property
    def is_displaced(self) -> bool:
        return bool(self.authored and any(not each.tension for layers in self.authored.layers for each in layers))


def budget_of(options: Options) -> int:
    return ceiling_of(options) or DEFAULT_TRIANGLES


def read_source(model: Selection, options: Options, stages: Stages, content_key: str) -> Reading:
    def compute() -> Reading:
        with stages.running("read"):
            return reading_of(model.peek(up=options.up, unit=options.unit), options, budget_of(options))

    asked = options.subdivide, bool(options.displacement_map), bool(options.crop), budget_of(options)
    return stages.pull("reading", key_of("reading", content_key, model.nodes, *asked), compute)


def start_of(model: Selection, reading: Reading, seen: Seen, whole: Mesh, options: Options, stages: Stages) -> Start:
    def compute() -> Start:
        with stages.running("cage"):
            start = _start(model, reading, seen, whole, options)
            return replace(start, pages=own_pages(start.cage, MAX_ATLASES)) if start.cage else start

    return stages.pull("start", key_of("start", seen.key, reading, budget_of(options)), compute, covers=("cage",))


def _start(model: Selection, reading: Reading, seen: Seen, whole: Mesh, options: Options) -> Start:
    if reading.is_kept:
        authored = authored_cage(model.read(up=options.up, unit=options.unit), options, seen.source)
        cage = replace(authored.mesh, colors=whole.colors and authored.mesh.colors)
        return Start("kept", cage, authored=authored)
    if len(whole.faces) <= budget_of(options):
        cage = quad_cage(Net(whole.positions, whole.faces, whole.part_ids, hard_edges(whole)), whole)
        return Start("paired", replace(cage, skin=whole.skin, morphs=whole.morphs))
    coarse = unsubdivided(whole, budget_of(options))
    return Start("unsubdivided", through_its_points(coarse)) if coarse else Start(lost_triangles=reading.lost_triangles)


def subdiv_plan(start: Start, seen: Seen, options: Options, *, wears_own: bool, source_maps: tuple[str, ...]) -> Plan:
    materials, asked = seen.source.materials, options.maps or ()
    wears_ptex = bool(start.authored and start.authored.wears_ptex)
    wears_own &= bool(start.cage and start.cage.uv_sets)
    needs_atlas = any(name in LOOSE_MAPS for name in (*asked, *maps_to_bake(options.loose_maps)))
    added = ["normal"] * (start.is_displaced and not any(each.normal_texture for each in materials))
    added += ["occlusion"] * ("occlusion" in asked)
    if added and start.pages is None and not options.keep_uvs:
        # Displacement would go unlit without its map. Occlusion is not worth the artist's textures.
        has_textures = any(getattr(each, slot) for each in materials for slot in TEXTURE_SLOTS)
        needs_atlas |= "normal" in added or not has_textures
    if start.has_source_faces and not wears_ptex and (options.maps == () or (wears_own and not needs_atlas)):
        can_add = start.pages is not None and options.maps != ()
        return Plan(budget_of(options), False, "source", tuple(added) if can_add else ())
    if options.maps == () or options.keep_uvs:
        flag = "--keep-uvs" if options.keep_uvs else "--maps none"
        way_out = f"Drop {flag}" + ", or raise --triangles" * (not start.has_source_faces)
        raise PolykilnError(f"--as subdiv has to bake this source on an atlas, which {flag} forbids. {way_out}.")
    baked = functools.partial(plan_build, options, wears_own=False, source_maps=source_maps)
    plan = baked(triangles=np.iinfo(np.int64).max)
    if start.is_displaced or not start.has_source_faces:
        if "normal" not in plan.maps:
            raise PolykilnError("--as subdiv lights this source's detail by a normal map. Add normal to --maps.")
    elif not (asked or options.loose_maps or any(each.normal_texture for each in materials)):
        return replace(plan, maps=tuple(name for name in plan.maps if name != "normal"))
    return plan
