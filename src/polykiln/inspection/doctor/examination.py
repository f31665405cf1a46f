"""Runs the checks from causes to effects. Faces that a finding explains are left out of the checks after it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from polykiln.core.arrays import BOOL_1D
from polykiln.inspection.doctor.coverage import cover
from polykiln.inspection.doctor.creases import check_cuts, check_smoothing
from polykiln.inspection.doctor.density import check_density
from polykiln.inspection.doctor.encoding import check_encoding, sample_map
from polykiln.inspection.doctor.fidelity import check_shading, check_shape
from polykiln.inspection.doctor.findings import Finding, Place
from polykiln.inspection.doctor.gutters import check_gaps, check_padding, rims_of
from polykiln.inspection.doctor.level import Level
from polykiln.inspection.doctor.matching import Reference
from polykiln.inspection.doctor.orientation import check_orientation
from polykiln.inspection.doctor.overlaps import check_overlaps
from polykiln.inspection.doctor.sheets import Sheet, sheets_of
from polykiln.inspection.doctor.shifts import check_shift
from polykiln.inspection.doctor.tangents import UNDONE_GREEN, check_agreement, check_presence
from polykiln.inspection.doctor.weights import SkinnedPart, check_weights

# These change shading too little to explain any other finding.
_SLIGHT = ("normal-map-truncated", "tangents-missing", "gutters-thin")
# A fault on more of the surface than this has most likely touched the rest as well.
_MOST_EXPLAINED = 0.25


class _Chart:
    """What is known of one level so far."""

    def __init__(self, level: Level) -> None:
        self.level = level
        self.findings: list[Finding] = []
        self.explained: BOOL_1D = np.zeros(len(level.mesh.faces), np.bool_)
        self.sheets = list(sheets_of(level, level.shader.pixels))

    def note(self, finding: Finding | None) -> Finding | None:
        if finding:
            self.findings.append(self._placed(finding))
            if finding.code not in _SLIGHT:
                self.explained[finding.faces] = True
        return finding

    def _placed(self, finding: Finding) -> Finding:
        """A check that knows nothing of UVs still gets its place in the image."""
        if finding.place.uv or not len(finding.faces) or finding.code.startswith("weights"):
            return finding
        point = np.linalg.solve(self.level.scene_from_working, np.r_[finding.place.position, 1])[:3]
        face = finding.faces[np.linalg.norm(self.level.centers(finding.faces) - point, axis=1).argmin()]
        for sheet in self.sheets:
            if len(rows := np.flatnonzero(sheet.faces == face)):
                there = sheet.place(rows[0])
                return replace(finding, place=replace(finding.place, image=there.image, uv=there.uv, texel=there.texel))
        return finding


class _Examination:
    def __init__(self, source: Reference | None, *, holds_tangents: bool, green_may_point_down: bool) -> None:
        self._source, self._holds_tangents, self._green_may_point_down = source, holds_tangents, green_may_point_down
        # By a sheet's images, which are judged on the first level that shows them.
        self._is_atlas: dict[object, bool] = {}
        self._map_faults: dict[object, list[Finding]] = defaultdict(list)

    def examine(self, level: Level, *, is_first: bool) -> _Chart:
        level.shader.decode(["normal", "color"] if is_first else ["normal"])
        chart = _Chart(level)
        fresh = [sheet for sheet in chart.sheets if _key(sheet) not in self._is_atlas and (is_first or sheet.textures)]
        mapped = [sheet for sheet in chart.sheets if sheet.normal]
        for sheet in fresh:
            self._check_layout(chart, sheet)
        for sheet in mapped:
            if self._is_atlas[_key(sheet)]:
                chart.note(check_cuts(sheet))
            if sheet in fresh:
                self._check_map(sheet)
        if is_first:
            chart.note(check_smoothing(level, self._source))
        for sheet in chart.sheets:
            self._check_tangents_and_report_map(chart, sheet, is_fresh=sheet in fresh)
        if is_first and self._source:
            chart.note(check_shape(level, self._source))
            baked = [sheet.faces for sheet in mapped if self._is_atlas[_key(sheet)]]
            is_baked = level.mask(np.concatenate([np.zeros(0, int), *baked]))
            if level.areas[is_baked & chart.explained].sum() < _MOST_EXPLAINED * level.areas[is_baked].sum():
                chart.note(check_shading(level, self._source, is_baked & ~chart.explained))
        return chart

    def _check_layout(self, chart: _Chart, sheet: Sheet) -> None:
        coverage = None if sheet.tiles or sheet.holds_decals else cover(sheet)
        self._is_atlas[_key(sheet)] = bool(coverage and coverage.is_atlas)
        if not coverage or not coverage.is_atlas:
            return
        overlap = check_overlaps(sheet, coverage)
        density = check_density(sheet, coverage)
        # An island that was scaled up lies on its neighbours for that reason.
        if not (overlap and density and density.size > 1 and np.isin(overlap.faces, density.faces).any()):
            chart.note(overlap)
        chart.note(density)
        if sheet.textures and (rims := rims_of(sheet, coverage)):
            gaps = chart.note(check_gaps(sheet, rims, chart.explained[sheet.faces]))
            if not gaps and not overlap:
                self._map_faults[_key(sheet)] += filter(None, [check_padding(sheet, coverage, rims)])

    def _check_map(self, sheet: Sheet) -> None:
        samples = sample_map(sheet)
        faults = [check_encoding(sheet, samples)]
        if not faults[0] or faults[0].code != "normal-map-not-tangent-space":
            faults.append(check_orientation(sheet, samples, self._source))
        self._map_faults[_key(sheet)] += filter(None, faults)

    def _check_tangents_and_report_map(self, chart: _Chart, sheet: Sheet, *, is_fresh: bool) -> None:
        faults = self._map_faults[_key(sheet)]
        green_down = any(fault.code == "green-flipped" for fault in faults)
        is_undone = False
        if sheet.normal:
            if self._holds_tangents:
                chart.note(check_presence(sheet))
            tangents = chart.note(check_agreement(sheet, chart.explained, self._source, green_down=green_down))
            is_undone = bool(tangents and UNDONE_GREEN in tangents.fault)
        for fault in faults:
            if is_fresh and not (fault.code == "green-flipped" and (is_undone or self._green_may_point_down)):
                chart.note(fault)
            if fault.code not in _SLIGHT:
                chart.explained[sheet.faces] = True


def examine(
    levels: Sequence[Level],
    skins: Sequence[Sequence[SkinnedPart]],
    source: Reference | None = None,
    *,
    holds_tangents: bool = True,
    green_may_point_down: bool = False,
) -> list[Finding]:
    """`skins` has an entry for each level. Not every format `holds_tangents`."""
    examination = _Examination(source, holds_tangents=holds_tangents, green_may_point_down=green_may_point_down)
    charts = [examination.examine(level, is_first=level is levels[0]) for level in levels]
    finer = charts[0]
    for chart in charts[1:]:
        # Against the last sound level, or one bad level would be blamed on the next as well.
        shift = chart.note(check_shift(chart.level, finer.level, chart.explained, finer.explained))
        if not shift and chart.explained.mean() < finer.explained.mean() + 0.5:
            finer = chart
    for chart, parts in zip(charts, skins, strict=True):
        chart.findings += [finding for part in parts for finding in check_weights(chart.level, part)]
    return list(once_each([finding for chart in charts for finding in chart.findings]))


def _key(sheet: Sheet) -> object:
    return tuple(texture.image for texture in sheet.textures) or sheet


def once_each(findings: Sequence[Finding]) -> Iterator[Finding]:
    """A fault that an exporter repeats on every part and level is one finding. Each image of one level has its own."""
    groups: dict[object, list[Finding]] = {}
    firsts: dict[str, Place] = {}
    for finding in findings:
        place = firsts.setdefault(finding.code, finding.place)
        if finding.place.level == place.level and not finding.code.startswith(("tangents", "weights")):
            place = finding.place
        groups.setdefault((finding.code, place.image), []).append(finding)
    for group in groups.values():
        first = group[0]
        beside = [each for each in group if each.place.level == first.place.level]
        first = max(beside, key=lambda each: len(each.faces))
        others = [f"{len(beside) - 1} more of its parts or materials"] * (len(beside) > 1)
        others += dict.fromkeys(f"LOD{each.place.level}" for each in group if each not in beside)
        yield replace(
            first,
            fault=first.fault + (f" Likewise on {', '.join(others)}." if others else ""),
            faces=np.unique(np.concatenate([each.faces for each in beside])),
            points=np.concatenate([each.points for each in beside]),
        )
