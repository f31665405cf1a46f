"""Whether a source has so many parts that the budget cannot draw them apart."""

import numpy as np

from polykiln.core.warning_kinds import warning
from polykiln.geometry.sampling import face_areas
from polykiln.pipeline.options import Options
from polykiln.pipeline.plan import ceiling_of
from polykiln.pipeline.source import Source

# A box's.
TRIANGLES_PER_PART = 12
_LEAST_SHARE_DRAWN = 0.5
# So few parts are each there for a purpose, however small the budget.
_MOST_PARTS_ALWAYS_APART = 16


def why_parts_must_merge(source: Source, options: Options) -> str | None:
    """Left apart, most of the surface would vanish with its nodes' meshes, which loses more than merging does."""
    mesh, count, ceiling = source.mesh, len(source.layout.parts), ceiling_of(options)
    if options.merge or ceiling is None or len(mesh.faces) <= ceiling or count <= _MOST_PARTS_ALWAYS_APART:
        return None
    if count * TRIANGLES_PER_PART <= ceiling or source.layout.motion:
        return None
    of_pieces = np.bincount(mesh.part_ids, face_areas(mesh.positions, mesh.faces), len(source.pieces))
    areas = np.sort(np.bincount([piece.part for piece in source.pieces], of_pieces))[::-1]
    if areas[: ceiling // TRIANGLES_PER_PART].sum() >= _LEAST_SHARE_DRAWN * areas.sum():
        return None
    cause = f"{ceiling:,} triangles cannot draw {count:,} parts apart"
    return warning("budget", f"{cause}, so they were merged, and their own nodes are empty.")
