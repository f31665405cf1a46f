"""The options that decide which levels are made, and how."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.collision import COLLISION
from polykiln.pipeline.options.declaration import option
from polykiln.pipeline.options.error_bounds import error_bounds
from polykiln.pipeline.values import Length

DEFAULT_TRIANGLES = 10_000
DEFAULT_LODS = 4
# A tetrahedron: nothing smaller is closed.
MIN_TRIANGLES = 4
MAX_TRIANGLES = 100_000_000
MAX_LODS = 16
# One pixel is then as fine as float32 vertices can be trusted.
MAX_PIXELS = 100_000


@dataclass(frozen=True, kw_only=True)
class LevelOptions:
    triangles: tuple[int, ...] | None = option(
        None,
        "Levels",
        values.budgets(MIN_TRIANGLES, MAX_TRIANGLES, levels=MAX_LODS),
        "N[,N...]",
        f"The most triangles in LOD0, or in each level. Default: {DEFAULT_TRIANGLES}.",
    )
    max_error: tuple[Length, ...] | None = option(
        None,
        "Levels",
        error_bounds(levels=MAX_LODS),
        "D[,D...]",
        "Reduce LOD0, or each level, until it strays this far: a length, or a share of the diagonal such as 0.1%. "
        "Given alone, it lifts the default ceiling on triangles.",
    )
    pixels: tuple[int, ...] | None = option(
        None,
        "Levels",
        values.budgets(1, MAX_PIXELS, levels=MAX_LODS),
        "N[,N...]",
        "The size on screen up to which LOD0, or each level, is drawn. It is reduced until it strays one pixel there.",
    )
    lods: int | None = option(
        None,
        "Levels",
        values.whole_number(1, MAX_LODS),
        "N",
        f"The number of levels, each with half the triangles of the one before. Default: {DEFAULT_LODS}.",
    )
    bake_lods: bool = option(False, "Levels", values.SWITCH, "", "Give each lower level its own, smaller bake.")
    keep_uvs: bool = option(
        False, "Levels", values.SWITCH, "", "Reduce on the source's own UVs, materials and colours, with no bake."
    )
    lock_border: bool = option(
        False,
        "Levels",
        values.SWITCH,
        "",
        "Hold open borders, and each part's outline on its bounding planes, so that modular pieces still meet.",
    )
    importance: str | None = option(
        None,
        "Levels",
        values.choice("r", "g", "b", "a"),
        "r|g|b|a",
        "Steer the reduction by a channel of the vertex colours: black is as usual, grey keeps more, white locks.",
    )
    impostor: bool = option(
        False, "Levels", values.SWITCH, "", "Add a last level of pictures from all round, on a few cut-out cards."
    )
    collision: str | None = option(
        None,
        "Levels",
        COLLISION,
        "box|hull|convex:N|mesh",
        "Add collision shapes round LOD0: a box, one convex hull, at most N hulls, or a coarse mesh.",
    )
    crease_angle: float | None = option(
        None,
        "Levels",
        values.number(0, 180),
        "DEG",
        "Where the source has no normals, edges sharper than this are hard; 0 is faceted. "
        "The default suits both scans and CAD.",
    )
