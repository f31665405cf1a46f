"""Different places on the surface that were given the same texels by mistake."""

import numpy as np

from polykiln.inspection.doctor.coverage import Coverage
from polykiln.inspection.doctor.findings import Finding
from polykiln.inspection.doctor.sheets import Sheet

# Of the texels in use. Less is a few slivers.
_LEAST_SHARE = 0.002
_LEAST_TEXELS = 16
_FLAT_COLOR = 1.0  # of 255


def check_overlaps(sheet: Sheet, coverage: Coverage) -> Finding | None:
    rows, cells = coverage.rows[coverage.contested], coverage.cells[coverage.contested]
    if len(cells) and sheet.color and not sheet.normal:
        # Labels may share their margins, which are of one colour.
        colors = sheet.read(sheet.color, sheet.texels(sheet.color, coverage.uvs(cells)))
        if colors.std(axis=0).max() < _FLAT_COLOR:
            return None
    count = len(np.unique(cells))
    share = count / np.count_nonzero(np.bincount(coverage.cells))
    texels = count * sheet.size.prod() / coverage.side**2
    if share < _LEAST_SHARE or texels < _LEAST_TEXELS:
        return None
    worst = np.bincount(rows).argmax()
    own = coverage.uvs(cells[rows == worst])
    uv = own[len(own) // 2] + np.rint(sheet.uvs[worst].mean(axis=0) - own[len(own) // 2])
    islands = len(np.unique(sheet.islands[rows]))
    who = "An island folds over itself" if islands == 1 else f"{islands:,} islands overlap, or fold over themselves,"
    return sheet.finding(
        "uv-overlap",
        f"{who} on {share:.1%} of the texels in use. They are not stacked copies, so one shows the other's texture.",
        100 * share,
        "% of texels",
        "source",
        "Unfold the islands and pack them apart, then bake again.",
        rows=rows,
        place=sheet.place(int(worst), uv),
    )
