"""Spreads a wall's overhangs out over its rectangle, and leaves the rest near where it lies."""

import numpy as np

from polykiln.compiler.geometry_image.domain import reduced_sheet
from polykiln.compiler.geometry_image.handles import handle_loops, with_handles_closed
from polykiln.compiler.geometry_image.relaxing import Relaxer, Rim
from polykiln.compiler.geometry_image.sampling import with_uvs
from polykiln.compiler.geometry_image.sheet import Sheet
from polykiln.compiler.geometry_image.wall import Wall
from polykiln.core.arrays import Array
from polykiln.core.mesh import Mesh

_TRIANGLES = 24_000
# In diagonals: the front is cut this far inside the rectangle, which parts it from a slab's sides.
_INSET = 1e-4
_LEAST_COVERED = 0.97
# Straying by a fiftieth of the diagonal costs as much as doubling the squared stretch. Short vectors suit other meshes.
_PULL = 2 * 50.0**2
# Along the outline, an edge gets at least this share of its length, however steep it is.
_LEAST_ADVANCE = 0.25
_MOST_STEPS = 25


def unfolded(mesh: Mesh, wall: Wall) -> Mesh | None:
    """The reduced front, with its places in the wall as UVs. None unless one surface covers the rectangle."""
    whole = reduced_sheet(mesh, _TRIANGLES)
    sheet = Sheet(wall.local(whole.positions), whole.faces)
    for axis, sign, limit in ((0, -1, 0.0), (0, 1, wall.width), (1, 1, 0.0), (1, -1, wall.height)):
        sheet = _clipped(sheet, sign * sheet.positions[:, axis] - limit + _INSET)
    sheet = sheet.largest_piece(sheet.area_normals[:, 2].clip(0))
    sheet = sheet.filled(sorted(sheet.borders, key=sheet.spanned_area)[:-1])
    area = wall.width * wall.height
    if sheet.area_normals[:, 2].sum() < _LEAST_COVERED * area:
        return None
    while sheet.genus:
        sheet = with_handles_closed(sheet, [loop for _, loop in handle_loops(sheet)])
    disk = sheet.refined(4 * np.sqrt(2 * area / _TRIANGLES), most_faces=_TRIANGLES).without_chords()
    anchors = disk.positions[:, 0] + 1j * disk.positions[:, 1]
    if len(disk.borders) != 1 or (rim := _rim(disk, anchors, wall)) is None:
        return None
    relaxer = Relaxer(disk, rim, area=area)
    places = relaxer.relaxed(relaxer.evened(), _MOST_STEPS, anchors=anchors, pull=_PULL)
    if not np.isfinite(relaxer.stretch(places)):
        return None
    front = Sheet(wall.corner + np.einsum("pi,ij->pj", disk.positions, wall.axes), disk.faces).mesh()
    return with_uvs(front, places.real / wall.width, -places.imag / wall.height)


def _clipped(sheet: Sheet, beyond: Array) -> Sheet:
    """Without what lies past a plane, given each vertex's distance past it."""
    beyond = np.where(np.abs(beyond) < 1e-7, 0, beyond)
    crossing = sheet.edges[beyond[sheet.tails[sheet.edges]] * beyond[sheet.heads[sheet.edges]] < 0]
    start, end = beyond[sheet.tails[crossing]], beyond[sheet.heads[crossing]]
    parted = sheet.split(crossing, start / (start - end))
    return parted.only(np.r_[beyond, np.zeros(len(crossing))][parted.faces].sum(axis=1) < 0)


def _rim(disk: Sheet, anchors: Array, wall: Wall) -> Rim | None:
    """Each vertex where it is seen from ahead, as far as their order allows, so that opposite sides agree."""
    corners = np.array([-1j * wall.height, wall.width - 1j * wall.height, wall.width, 0])
    (loop,) = disk.borders
    loop = np.roll(loop, -int(np.abs(anchors[disk.tails[loop]] - corners[0]).argmin()))
    vertices = disk.tails[loop]
    ends = np.r_[np.abs(anchors[vertices] - corners[:, None]).argmin(axis=1), len(loop)]
    if (np.diff(ends) <= 0).any():
        return None
    places = []
    for side, (corner, span) in enumerate(zip(corners, np.roll(corners, -1) - corners, strict=True)):
        edges = loop[ends[side] : ends[side + 1]]
        advances = ((anchors[disk.heads[edges]] - anchors[disk.tails[edges]]) * span.conjugate()).real / abs(span)
        walked = np.r_[0, np.cumsum(np.maximum(advances, _LEAST_ADVANCE * disk.lengths[edges] + 1e-7))]
        places.append(corner + span * walked[:-1] / walked[-1])
    return Rim(vertices, np.concatenate(places), np.full(len(loop), -1), np.zeros(len(loop), np.complex128))
