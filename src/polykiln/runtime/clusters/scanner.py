"""The dispatches that rasterise in compute: runs of triangles, patches of cut-outs, and bands of impostors."""

from collections.abc import Mapping, Sequence
from typing import Any

from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import Part, program_of
from polykiln.runtime.clusters.herds import Herds
from polykiln.runtime.clusters.layouts import BAND_ROWS, HERD_STRUCTS, LARGE, PATCH_LANES, RUN_TRIANGLES, shaders
from polykiln.runtime.clusters.rooms import Rooms
from polykiln.runtime.crowds.layouts import SHADERS as CROWD_SHADERS
from polykiln.runtime.instancing.placing import CHANCE_SHADER
from polykiln.runtime.instancing.plans import PLAN
from polykiln.runtime.layouts import SHADERS
from polykiln.runtime.materials import material_shaders

# Patches and bands are as many as a picture's pixels make them. In software, where idle groups are slow, these say how
# many groups take them: enough for the cascades, and more for a large view.
_FEWEST_SOFTWARE_GROUPS, _SOFTWARE_PIXELS_PER_GROUP = 1024, 256


class Scanner:
    """`listing` are the shaders of the work lists."""

    def __init__(
        self, gpu: Gpu, herds: Herds, rooms: Rooms, listing: Sequence[Part], resources: Mapping[str, Any]
    ) -> None:
        self._gpu, self._rooms, self._has_cut_outs = gpu, rooms, herds.has_cut_outs
        plotting = *listing, CHANCE_SHADER, *shaders("turn", "canvas", "plot")
        kinds = {"HAS_LEAVES": herds.has_leaves, "HAS_STENCILS": herds.has_stencils}
        stencils = (
            kinds,
            *material_shaders(resources),
            SHADERS / "cut_outs.wgsl",
            *shaders("stencil", "leaves", "patches"),
        )
        self._scan = program_of(gpu, *plotting, *stencils, LARGE, *shaders("scan"), CROWD_SHADERS / "impostors.wgsl")
        self._bill, self._atlases = None, {}
        if herds.billboards:
            billing = PLAN, *HERD_STRUCTS, SHADERS / "octahedron.wgsl", *shaders("billboard_boxes", "billboards")
            self._bill, self._atlases = program_of(gpu, *plotting, *billing), herds.billboards.upload(gpu)

    def aim_at(self, size: tuple[int, int], resources: Mapping[str, Any], turns: Sequence[Any]) -> None:
        self._scans = [self._scan.bind(turn=turn, **resources) for turn in turns]
        self._bills = [self._bill.bind(turn=turn, **resources, **self._atlases) for turn in turns] if self._bill else []
        # A patch takes two entries.
        fills = [
            self._rooms.groups_over("view_patches", PATCH_LANES // 2),
            self._rooms.groups_over("billboards", BAND_ROWS),
        ]
        most = max(size[0] * size[1] // _SOFTWARE_PIXELS_PER_GROUP, _FEWEST_SOFTWARE_GROUPS)
        self._patch_groups, self._band_groups = (min(each, most) if self._gpu.is_software else each for each in fills)

    def run(self, work: Any, turn: int) -> None:
        """Only the first turn draws shadows. Impostors are farthest, so they come last and find most pixels taken."""
        runs, rows = ("shadow_runs", 2) if turn == 0 else ("view_runs", 1)
        self._scan.dispatch(work, "scan", self._scans[turn], self._rooms.groups_over(runs, RUN_TRIANGLES), rows)
        if self._has_cut_outs:
            self._scan.dispatch(work, "scan_patches", self._scans[turn], self._patch_groups, rows)
        if self._bill:
            self._bill.dispatch(work, "scan_billboards", self._bills[turn], self._band_groups)
