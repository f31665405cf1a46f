"""Which options a geometry image can honour."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from polykiln.core.errors import PolykilnError
from polykiln.core.warning_kinds import warning
from polykiln.pipeline.graph import Graph
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.declaration import flag_of
from polykiln.pipeline.options.levels import DEFAULT_TRIANGLES
from polykiln.pipeline.options.map_requests import plain_request
from polykiln.pipeline.options.maps import MATERIAL_MAPS
from polykiln.pipeline.plan import plan_build

# A side of the grid. Fewer cells leave no room on the outline for a cut; more are no longer a coarse grid.
_FEWEST_CELLS, _MOST_CELLS = 8, 256

# Each promises something that a geometry image would break.
_REFUSED = {
    "rig": "it cannot be skinned",
    "clips": "it cannot be skinned",
    "keep_uvs": "its UVs are its grid",
    "mirror": "its UVs are its grid",
    "lock_border": "its border is resampled",
    "max_error": "--triangles and --texture-size decide its error",
    "pixels": "--triangles and --texture-size decide its error",
    "max_bytes": "--triangles and --texture-size decide its size",
    "max_gpu_bytes": "--triangles and --texture-size decide its size",
}
_IGNORED = (
    "bake_lods",
    "impostor",
    "lightmap_size",
    "atlases",
    "texture_sets",
    "texel_density",
    "texel_distribution",
)
# These lie in the frame of the surface that rays leave from, which is not the grid; or in that of one repeat alone.
_NOT_BAKED, _NOT_TILED = ("height", "bent-normal"), ("object-normal", "position")


def graph_of(graph_for: Callable[[Options], Graph], asked: Options) -> Graph:
    """Of one mesh with one atlas, whose plan lists only the maps that can be baked."""
    _refuse_conflicts(asked)
    defaults = Options()
    options = replace(asked, keep_hidden=True, lods=1, **{name: getattr(defaults, name) for name in _IGNORED})
    graph = graph_for(options)
    if graph.source.layout.motion:
        raise PolykilnError(
            "it has a rig, morphs or clips, and a geometry image cannot move. Add --static, or use --as displaced."
        )
    if len(graph.source.layout.parts) > 1:
        graph = graph_for(replace(options, merge=True))
    plan = plan_build(options, triangles=1 << 62, wears_own=False, source_maps=graph.source_maps)
    maps = tuple(name for name in plan.maps if name not in _unavailable(options)) or ("normal",)
    graph.plan = replace(plan, maps=maps, follows_detail=False)
    requests = options.loose_maps
    if options.tileable and requests is None:
        requests = tuple(plain_request(name) for name in maps if name in MATERIAL_MAPS)
    graph.options = replace(graph.options, loose_maps=requests)
    return graph


def cells_of(options: Options) -> int:
    ceiling = options.triangles[0] if options.triangles else DEFAULT_TRIANGLES
    return min(math.isqrt(ceiling // 2), _MOST_CELLS)


def not_applied(asked: Options) -> Iterator[str]:
    defaults = Options()
    flags = [flag_of(name) for name in _IGNORED if getattr(asked, name) != getattr(defaults, name)]
    flags += ["--importance"] * bool(asked.importance)
    flags += ["lower levels"] * (max(asked.lods or 1, len(asked.triangles or ())) > 1)
    if flags:
        yield warning("ignored", f"A geometry image is one grid with one even atlas. Not applied: {', '.join(flags)}.")
    if lacking := [name for name in asked.maps or () if name in _unavailable(asked)]:
        yield warning("ignored", f"These maps are not baked for a geometry image: {', '.join(lacking)}.")


def _unavailable(options: Options) -> tuple[str, ...]:
    return _NOT_BAKED + _NOT_TILED * options.tileable


def _refuse_conflicts(options: Options) -> None:
    form = "--tileable" if options.tileable else "--as geometry-image"
    if options.as_ == "displaced":
        raise PolykilnError("--tileable makes a geometry image, which --as displaced is not. Drop one.")
    for name, reason in _REFUSED.items():
        if getattr(options, name):
            raise PolykilnError(f"{form} cannot take {flag_of(name)}: {reason}. Drop one.")
    if options.maps == ():
        raise PolykilnError(f"{form} is made of maps, so --maps cannot be none. Drop one.")
    for request in options.loose_maps or ():
        if lacking := [part for part in request.parts if part in _unavailable(options)]:
            raise PolykilnError(f"{form} bakes no {lacking[0]} map. Drop it from --loose-maps.")
    if not options.tileable and cells_of(options) < _FEWEST_CELLS:
        raise PolykilnError(f"{form} needs --triangles of at least {2 * _FEWEST_CELLS**2}. Raise it.")
