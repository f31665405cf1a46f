"""Every model that the GPU places, with its pages and its plan: what is settled before any buffer is made."""

import contextlib
import itertools
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.clusters import NO_PAGE, ClusteredModel
from polykiln.core.errors import PolykilnError
from polykiln.runtime.clusters.billboards import Billboards
from polykiln.runtime.clusters.layouts import HERD, MOST_LEVELS, PAGE_ROW
from polykiln.runtime.clusters.packing import Shelved
from polykiln.runtime.instancing.arrangements import Sown
from polykiln.runtime.instancing.mouths import mouth_words
from polykiln.runtime.instancing.placing import Placer
from polykiln.runtime.instancing.plans import PLAN
from polykiln.runtime.pieces import Pools
from polykiln.runtime.world import Instances, Land

_MOST_OUTLINED, _OUTLINED_PAGES = 16, 16


class Herd:
    """The copies of one model, however they are placed."""

    def __init__(self, instances: Instances, candidate_count: int, most_count: int) -> None:
        self.levels, self._instances = instances.levels[:MOST_LEVELS], instances
        self.candidate_count, self.most_count = candidate_count, most_count
        self.impostor = self.levels[-1].impostor
        # An impostor's cards are never drawn, and reach further than the model.
        bounded = self.levels[: -1 if self.impostor else None]
        corners = np.concatenate([level.box for level in bounded]).astype(np.float64)
        self.model_box = np.array([corners.min(axis=0), corners.max(axis=0)])
        self.diagonal = float(np.linalg.norm(np.ptp(self.levels[0].box, axis=0)))
        center = self.model_box.mean(axis=0)
        reach = max(_reach(center, level.hierarchy.bounds) for level in bounded)
        self.sphere = np.append(center, max(min(reach, float(np.linalg.norm(self.model_box[1] - center))), 1e-20))
        self.first_character = self.character_words = 0

    def row(self, shelf: dict[ClusteredModel, Shelved], billboards: Billboards) -> Array:
        pin = self._instances.level
        row = HERD.one(
            sphere=self.sphere,
            diagonal=self.diagonal,
            pin=NO_PAGE % 2**32 if pin is None else min(pin, len(self.levels) - 1),
            pinned_error=0 if pin is None else self._pinned_error(pin),
            is_streamed=any(level.is_on_disk for level in self.levels),
            first_character=self.first_character,
            character_words=self.character_words,
            has_foliage=any(level.foliage for level in self.levels),
        )
        row["billboard"] = billboards.row(shelf[self.levels[-1]], len(self.levels) - 1)
        levels = row["levels"][0, : len(self.levels)]
        coverages = self._instances.coverages[: len(levels) - 1]
        levels["coverage"][: len(coverages)] = coverages
        if self.impostor and coverages:
            # The file's last switch is for its cards. The true impostor holds up nearer.
            nearest = min([self.impostor.screen_coverage, *(0.8 * each for each in coverages[:-1])])
            levels["coverage"][len(coverages) - 1] = max(coverages[-1], nearest)
        for level, model in zip(levels, self.levels, strict=True):
            spheres = model.hierarchy.spheres
            level["sphere"] = *spheres[0, :3], 1.001 * _reach(spheres[0, :3], spheres)
            level["first_page"], level["page_count"] = shelf[model].first_page, len(model.hierarchy)
        return row

    def _pinned_error(self, pin: int) -> float:
        """A pin names a depth in a lone hierarchy. Among levels it names one, which is drawn whole."""
        return error_at_depth(self.levels[0], pin) if len(self.levels) == 1 else 1e-30


class PlacedHerd(Herd):
    """Its copies have places that the CPU knows too."""

    def __init__(self, instances: Instances, pools: Pools) -> None:
        assert not isinstance(instances.arrangement, Sown)
        self.placer = Placer(instances.arrangement, instances.levels[0].origin)
        super().__init__(instances, self.placer.candidate_count, self.placer.most_count)
        self.first_word = pools.add_table(self.placer.words)
        self.box = self.placer.box(self.model_box)

    def outline(self) -> F64_2D:
        """Points that about span its copies: a few by their coarsest pages, and more by their box."""
        if not 0 < self.placer.most_count <= _MOST_OUTLINED or self.first_character:
            return _corners(self.box)
        model, points = self.levels[0], [self.model_box.mean(axis=0)[None]]
        for number in range(min(len(model.hierarchy), _OUTLINED_PAGES)):
            with contextlib.suppress(PolykilnError):  # the loader reports it
                points.append(model.read_page(number).positions)
        if np.isinf(model.hierarchy.errors[_OUTLINED_PAGES:]).any():
            points.append(_corners(self.model_box))
        matrices = self.placer.placed().world_from_models
        outline: F64_2D = np.concatenate(points) @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
        return outline.reshape(-1, 3)


class SownHerd(Herd):
    """It has no bounds but the terrain's, and room only for the copies that can be seen at once."""

    def __init__(self, instances: Instances, pools: Pools) -> None:
        from polykiln.runtime.instancing.sowing import Sowing

        assert isinstance(instances.arrangement, Sown)
        sowing, origin = Sowing(instances.arrangement), instances.levels[0].origin
        super().__init__(instances, sowing.candidate_count, sowing.most_count)
        self.sown, self._sowing = instances.arrangement, sowing.row
        self._sowing["rule"], self._sowing["origin"] = pools.add_table(sowing.words), origin
        self.reach = _reach(-origin, self.sphere[None]) * max(self.sown.planting.scales)

    def row(self, shelf: dict[ClusteredModel, Shelved], billboards: Billboards) -> Array:
        row = super().row(shelf, billboards)
        row["sowing"] = self._sowing
        return row


def _corners(box: Array) -> F64_2D:
    return np.array(list(itertools.product(*box.T)))


def _reach(center: Array, spheres: Array) -> float:
    return float((np.linalg.norm(spheres[:, :3] - center, axis=1) + spheres[:, 3]).max())


def error_at_depth(model: ClusteredModel, depth: int) -> float:
    """About what so many halvings cost. With none, no page has begun to morph."""
    pages = model.hierarchy
    errors = pages.errors[(pages.depths == min(depth, pages.depths.max()) - 1) & np.isfinite(pages.errors)]
    if len(errors):
        return float(np.median(errors))
    return 0.99 * float(pages.morph_errors[np.isfinite(pages.errors)].min(initial=1.0))


class Herds:
    def __init__(self, placed: Sequence[PlacedHerd], sown: Sequence[SownHerd], pools: Pools, land: Land | None) -> None:
        assert land or not sown
        self.placed, self.sown = placed, sown
        self.first_mouth = pools.add_table(mouth_words(land.terrain)) if land and sown else 0
        self.herds = herds = [*placed, *sown]
        shelf: dict[ClusteredModel, Shelved] = {}
        page_count = 0
        for model in dict.fromkeys(model for herd in herds for model in herd.levels):
            shelf[model] = Shelved(model, page_count, pools.add_materials(model.materials).start)
            page_count += len(model.hierarchy)
        self.shelved = list(shelf.values())
        are_leaves = {
            at in model.foliage
            for model in shelf
            for at, each in enumerate(model.materials)
            if each.alpha_mode != "opaque"
        }
        self.has_leaves, self.has_stencils = True in are_leaves, False in are_leaves
        self.has_cut_outs = bool(are_leaves)
        self.page_rows = PAGE_ROW.zeros(page_count)
        for column, name in (("sphere", "spheres"), ("bounds", "bounds"), ("error", "errors")):
            self.page_rows[column] = np.concatenate([getattr(model.hierarchy, name) for model in shelf])
        self.page_rows["error"] = np.minimum(self.page_rows["error"], np.finfo(np.float32).max)
        self.billboards = Billboards([model.impostor for model in shelf if model.impostor])
        self.rows = np.concatenate([herd.row(shelf, self.billboards) for herd in herds], dtype=HERD.dtype)
        for number, herd in enumerate(sown):
            bed = sown[number - herd.sown.number :][: len(herd.sown.bed)]
            assert [each.sown.planting for each in bed] == list(herd.sown.bed), "a bed's instances go together"
            self.rows["sowing"]["largest"][len(placed) + number] = max(each.reach for each in bed)
        ends = np.cumsum([herd.candidate_count for herd in herds])
        self.candidate_count, self.sown_count = (sum(herd.candidate_count for herd in each) for each in (placed, sown))
        self.instance_count, self.plant_room = (sum(herd.most_count for herd in each) for each in (herds, sown))
        if ends[-1] >= 2**31:
            raise PolykilnError("it has too many places where an instance might stand. Scatter fewer.")
        self.rows["first_candidate"] = [0, *ends[:-1]]
        self._plans = self.rows.view(np.uint32).reshape(len(herds), -1)[:, : PLAN.dtype.itemsize // 4]
        self.boxes = np.array([herd.box for herd in placed]).reshape(-1, 2, 3)

    def placed_rows(self, camera: F64_1D, seconds: float) -> Array:
        """The first of `rows`, which alone change from frame to frame."""
        for plan, herd in zip(self._plans, self.placed, strict=False):
            plan[:] = herd.placer.plan(herd.first_word, camera, seconds).view(np.uint32)
        return self.rows[: len(self.placed)]
