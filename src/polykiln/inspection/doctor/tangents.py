"""A file's tangents against those of MikkTSpace, which bakers and engines assume."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, Array
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.tangents import mikk_tangents
from polykiln.inspection.doctor.findings import Finding, Stage
from polykiln.inspection.doctor.level import degrees_between, scatter
from polykiln.inspection.doctor.matching import Reference
from polykiln.inspection.doctor.sheets import Sheet

# Quantised vertices, and quads that were split the other way, turn tangents by a degree or two.
_TOLERANCE_DEG = 5.0
_LEAST_SHARE = 0.02
UNDONE_GREEN = "The map's green is flipped to match, so it lights wrongly wherever tangents are made anew."


def check_presence(sheet: Sheet) -> Finding | None:
    rows = np.flatnonzero(~sheet.level.states_tangents[sheet.faces])
    if not len(rows):
        return None
    share = sheet.areas[rows].sum() / sheet.areas.sum()
    return sheet.finding(
        "tangents-missing",
        f"{share:.0%} of the surface under this normal map has no tangents. Each engine makes its own, and those of "
        "web viewers are not the baker's.",
        float(100 * share),
        "% of the surface",
        "export",
        "Export again with normals and MikkTSpace tangents.",
        rows=rows,
        place=sheet.place(int(rows[sheet.areas[rows].argmax()])),
    )


def check_agreement(sheet: Sheet, explained: BOOL_1D, source: Reference | None, *, green_down: bool) -> Finding | None:
    """`green_down` says that the map's green is flipped, which tangents of the other handedness undo."""
    level = sheet.level
    assert level.mesh.tangents and level.mikk_tangents and sheet.normal
    judged = (level.states_tangents & ~explained)[sheet.faces] & (sheet.uv_areas * sheet.size.prod() > 0.1)
    stated = level.at_corners(level.mesh.tangents)[sheet.faces]

    def compare(expected: Array) -> tuple[Array, Array]:
        turns = degrees_between(unit_rows(stated[..., :3]), unit_rows(expected[..., :3])).mean(axis=1)
        return turns, (stated[..., 3] * expected[..., 3]).min(axis=1) <= 0

    turns, mirrored = compare(level.at_corners(level.mikk_tangents)[sheet.faces])
    if (judged & (turns > _TOLERANCE_DEG)).any():
        # Under a node that stretches, tangents made where the mesh stands are as good.
        placed = compare(level.at_corners(mikk_tangents(level.mesh, sheet.normal.uv_set))[sheet.faces])[0]
        turns = np.minimum(turns, placed)
    rows = np.flatnonzero(judged & (mirrored | (turns > _TOLERANCE_DEG)))
    areas = sheet.areas[rows]
    if (share := areas.sum() / sheet.areas.sum()) < _LEAST_SHARE:
        return None
    stage: Stage = "export"
    fix = "Export again with MikkTSpace tangents, made after triangulating and after any change to normals or UVs."
    if is_handedness := np.average(mirrored[rows], weights=areas) > 0.5:
        fault = f"On {share:.0%} of the surface the tangents have the opposite handedness to MikkTSpace's."
    else:
        angle = np.average(turns[rows], weights=areas)
        fault = f"On {share:.0%} of the surface the tangents are {angle:.0f} degrees from MikkTSpace's."
    if is_handedness and green_down:
        fault += f" {UNDONE_GREEN}"
        fix = f"Invert the map's green channel. {fix}"
    elif source and _baked_against_stated(sheet, rows, source):
        fault += " The map was baked against them, so it lights wrongly wherever tangents are made anew."
        stage, fix = "bake", f"Bake again in MikkTSpace. {fix}"
    place = sheet.place(int(rows[(areas * (turns + 180 * mirrored)[rows]).argmax()]))
    return sheet.finding(
        "tangents-not-mikktspace", fault, float(100 * share), "% of the surface", stage, fix, rows=rows, place=place
    )


def _baked_against_stated(sheet: Sheet, rows: Array, source: Reference) -> bool:
    chosen, barycentrics = scatter(sheet.areas[rows], 10_000)
    faces, level = sheet.faces[rows[chosen]], sheet.level
    match = source.match(level, faces, barycentrics)
    stated, mikk = (
        degrees_between(shader.normals(faces, barycentrics), match.normals)[match.found].sum()
        for shader in (level.shader, level.mikk_shader)
    )
    return bool(stated < 0.9 * mikk)
