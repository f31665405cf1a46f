"""Finds a wall in a model: its plane, its front, which way is up, and the largest rectangle that it fills."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from polykiln.compiler.bake import BakeSource
from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.geometry.rays import MISS, Hits
from polykiln.geometry.sampling import face_areas, face_normals, sample_faces

_SAMPLES = 40_000
# Of the spread across a wall's shorter side: the most that it may spread in depth.
_MOST_DEPTH = 0.5
# A direction within 20 degrees of the one that fits best may be the true one, which relief does not tilt.
_NEAR_COSINE = 0.94
_FLAT_BACK_SHARE = 0.15
# Courses of brick set the direction where the slopes agree on them this well, from 0 to 1.
_CLEAR_COURSES = 0.3
_COVERAGE_CELLS = 256
# Of a side: gaps that are bridged; and of the whole, holes that are.
_NARROW_GAP, _SMALL_HOLE, _LEAST_FILLED = 0.02, 0.005, 0.1
# Rays at the very edge would miss by float32's rounding.
_INSET = 2e-6
_OFF_SURFACE = 2e-5


@dataclass(frozen=True)
class Wall:
    """A rectangle. Places in it go from 0 to 1, across and down."""

    corner: Array  # at the top left
    axes: Array  # rows that point right, up and out
    width: float
    height: float

    def points(self, across: Array, down: Array) -> Array:
        right, up, _ = self.axes
        return np.asarray(self.corner + across[..., None] * self.width * right - down[..., None] * self.height * up)

    def local(self, points: Array) -> Array:
        """Right, up and out from the corner."""
        return np.asarray(np.einsum("...j,ij->...i", points - self.corner, self.axes))

    def part(self, left: float, top: float, width: float, height: float) -> "Wall":
        return Wall(self.points(np.array(left), np.array(top)), self.axes, self.width * width, self.height * height)

    def look(self, source: BakeSource, places: Array) -> tuple[Hits, Array]:
        """What is seen from straight ahead at these places across and down, and its height; NaN if nothing is."""
        across, down = (places.clip(_INSET / side, 1 - _INSET / side) for side in (self.width, self.height))
        origins = (self.points(*np.meshgrid(across, down)) + self.axes[2]).reshape(-1, 3)
        hits = source.rays.first_hits(origins, np.broadcast_to(-self.axes[2], origins.shape))
        return hits, np.where(hits.faces == MISS, np.nan, 1 - hits.distances).reshape(len(places), -1)


def find_wall(source: BakeSource) -> Wall:
    """It lies at the front's median height."""
    points, normals = _samples(source)
    spreads, directions = np.linalg.eigh(np.cov(points.T))
    if spreads[0] > _MOST_DEPTH**2 * spreads[1]:
        raise PolykilnError("--tileable needs a roughly flat patch, such as a wall. Cut one out with --crop.")
    wall = _bounding(source, _front(source, directions[:, 0], points, normals), None)
    is_filled = _coverage(source, wall)
    if not is_filled.all():
        wall = _bounding(source, wall.axes[2], _courses(wall, normals))
        wall = _largest_rectangle(wall, _coverage(source, wall))
    heights = wall.look(source, np.linspace(0, 1, _COVERAGE_CELLS))[1]
    return replace(wall, corner=wall.corner + wall.axes[2] * np.nanmedian(heights))


def overhang_share(source: BakeSource, wall: Wall, least_depth: float) -> float:
    """Of the wall's visible area, what is hidden from straight ahead by something more than `least_depth` away."""
    points, normals = _samples(source)
    places = wall.local(points)[:, :2] / [wall.width, -wall.height]
    origins = (points + _OFF_SURFACE * normals)[(np.abs(places - 0.5) < 0.49).all(axis=1)]

    def first_hits(direction: Array) -> Hits:
        return source.rays.first_hits(origins, np.broadcast_to(direction @ wall.axes, origins.shape))

    ahead = first_hits(np.array([0.0, 0.0, 1.0]))
    is_seen = ahead.faces == MISS
    is_hidden = ~is_seen & (ahead.distances > least_depth)
    for turn in np.arange(8) * math.tau / 8:
        is_seen |= first_hits(np.array([0.9 * math.cos(turn), 0.9 * math.sin(turn), math.sqrt(0.19)])).faces == MISS
    return float(is_hidden[is_seen].mean()) if is_seen.any() else 0.0


def _samples(source: BakeSource) -> tuple[Array, Array]:
    positions, faces = source.mesh.positions, source.mesh.faces
    chosen, points = sample_faces(positions, faces, face_areas(positions, faces), _SAMPLES)
    return points.astype(np.float64), face_normals(positions, faces[chosen]).astype(np.float64)


def _front(source: BakeSource, fitted: Array, points: Array, normals: Array) -> Array:
    """An open sheet's summed area depends on its border alone, and so is exact for one that tiles."""
    mean = normals.mean(axis=0)
    if np.linalg.norm(mean) > 0.25 and abs(mean @ fitted) > _NEAR_COSINE * np.linalg.norm(mean):
        total = np.zeros(3)
        for faces in np.array_split(source.mesh.faces, 1 + len(source.mesh.faces) // 500_000):
            a, b, c = source.mesh.positions[faces.T].astype(np.float64)
            total += np.cross(b - a, c - a).sum(axis=0)
        return np.asarray(total / np.linalg.norm(total))
    # Of a slab, the front is the side with more relief, and a flat back gives the plane.
    facing = np.vecdot(normals, fitted)
    sides = [facing * sign > 0.5 for sign in (1, -1)]
    roughness = [float(np.std(np.vecdot(points[side], fitted))) if side.any() else -1.0 for side in sides]
    front = int(np.argmax(roughness))
    out, back = fitted * (1, -1)[front], normals[sides[1 - front]]
    if len(back):
        flat = back[np.linalg.norm(back - np.median(back, axis=0), axis=1) < 1e-3]
        if len(flat) > _FLAT_BACK_SHARE * len(normals):
            out = -flat.mean(axis=0)
    return np.asarray(out / np.linalg.norm(out))


def _bounding(source: BakeSource, out: Array, turn: float | None) -> Wall:
    """Turned so far from level, or else to be smallest. Of the four such, the one that is most nearly upright."""
    right, up = _level_axes(out)
    flat = np.column_stack([np.vecdot(source.mesh.positions, axis) for axis in (right, up)])
    hull = flat[ConvexHull(flat).vertices].view(np.complex128)[:, 0]
    turns = np.angle(np.roll(hull, 1) - hull) if turn is None else np.array([turn])
    turns = (turns + math.pi / 4) % (math.pi / 2) - math.pi / 4
    turned = hull * np.exp(-1j * turns)[:, None]
    best = int(np.argmin(np.ptp(turned.real, axis=1) * np.ptp(turned.imag, axis=1)))
    cosine, sine, outline = math.cos(turns[best]), math.sin(turns[best]), turned[best]
    axes = np.array([cosine * right + sine * up, cosine * up - sine * right, out])
    corner = outline.real.min() * axes[0] + outline.imag.max() * axes[1]
    return Wall(corner, axes, float(np.ptp(outline.real)), float(np.ptp(outline.imag)))


def _level_axes(out: Array) -> tuple[Array, Array]:
    """Up is +Y on a wall, and -Z on a floor."""
    right = np.cross([0.0, 1.0, 0.0] if abs(out[1]) < _NEAR_COSINE else [0.0, 0.0, -1.0], out)
    right /= np.linalg.norm(right)
    return right, np.cross(out, right)


def _courses(wall: Wall, normals: Array) -> float | None:
    """The turn from level of the two directions that most slopes face, if there are such."""
    right, up = _level_axes(wall.axes[2])
    slopes = (np.vecdot(normals, right) + 1j * np.vecdot(normals, up))[np.vecdot(normals, wall.axes[2]) > 0.05]
    weights, fourfold = np.abs(slopes) ** 2, np.exp(4j * np.angle(slopes))
    mean = np.sum(weights * fourfold) / max(weights.sum(), 1e-30)
    return float(np.angle(mean) / 4) if abs(mean) > _CLEAR_COURSES else None


def _coverage(source: BakeSource, wall: Wall) -> Array:
    is_hit = np.isfinite(wall.look(source, (np.arange(_COVERAGE_CELLS) + 0.5) / _COVERAGE_CELLS)[1])
    gap = round(_NARROW_GAP * _COVERAGE_CELLS)
    # Padded with nothing, so that the closing does not creep out over a ragged border.
    is_hit = ndimage.binary_closing(np.pad(is_hit, gap), np.ones((gap, gap)))[gap:-gap, gap:-gap]
    holes, _ = ndimage.label(ndimage.binary_fill_holes(is_hit) & ~is_hit)
    return np.asarray(is_hit | ((holes > 0) & (np.bincount(holes.reshape(-1))[holes] < _SMALL_HOLE * is_hit.size)))


def _largest_rectangle(wall: Wall, is_filled: Array) -> Wall:
    cells = len(is_filled)
    columns, best = np.arange(cells), (0, 0, 0, 0, 0)
    for top in range(cells):
        whole = np.logical_and.accumulate(is_filled[top:])
        runs = columns - np.maximum.accumulate(np.where(whole, -1, columns), axis=1)
        areas = runs * np.arange(1, len(runs) + 1)[:, None]
        rows, right = map(int, np.unravel_index(areas.argmax(), areas.shape))
        best = max(best, (int(areas[rows, right]), right + 1 - int(runs[rows, right]), top, right + 1, top + rows + 1))
    area, left, top, right, bottom = best
    if area < _LEAST_FILLED * is_filled.size or min(right - left, bottom - top) <= 2:
        raise PolykilnError("--tileable found no rectangle of unbroken wall in it. Cut one out with --crop.")
    return wall.part((left + 1) / cells, (top + 1) / cells, (right - left - 2) / cells, (bottom - top - 2) / cells)
