"""The `[[caves]]` of a terrain's recipe, and the hollows that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.compiler.terrain.caves.hollows import FLOOR_DEPTH, VOXEL, Hollow, Solid, Tunnel
from polykiln.core.arrays import F64_1D, F64_2D
from polykiln.core.errors import PolykilnError
from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.pipeline import values
from polykiln.pipeline.keys import key, list_of
from polykiln.pipeline.values import Kind, numbers

MOST_POINTS = 256
RADIUS = 4.0
# Unless it is told its depths, a tunnel sinks from its mouth by so much in each metre, until it is so many radii deep.
_DESCENT, _DEPTH_IN_RADII = 0.5, 3.0
# It then follows the ground, at points that are so many radii apart.
_FOLLOWING_RADII = 3.0
# An arch is so much thicker at its feet.
_FLARE = 0.8

_METRES = values.number(-1e8, 1e8)
_PLACE = numbers("[x, z], or [x, y, z] with a height", *[_METRES] * 3, least=2)


def _one_or_each(item: Kind, noun: str) -> Kind:
    each = list_of(item, noun, 1, MOST_POINTS)
    return Kind(lambda value: each.parse(value) if isinstance(value, list) else item.parse(value), {})


@dataclass(frozen=True, kw_only=True)
class CaveTable:
    points: tuple[tuple[float, ...], ...] = key(list_of(_PLACE, "points", 1, MOST_POINTS), ())
    radius: float | tuple[float, ...] | None = key(_one_or_each(values.number(0.1, 1e3), "radii"), None)
    depth: float | tuple[float, ...] | None = key(_one_or_each(values.number(-1e4, 1e4), "depths"), None)
    file: Path | None = key(values.PATH, None)
    position: tuple[float, ...] | None = key(_PLACE, None)
    rotation: tuple[float, float, float] | None = key(values.ANGLES, None)
    scale: float | None = key(values.number(1e-3, 1e6), None)
    op: Any = key(values.choice("subtract", "add"), "subtract")
    roughness: float = key(values.number(0, 2), 1.0)
    voxel: float = key(values.number(0.05, 100), VOXEL)

    def __post_init__(self) -> None:
        if bool(self.points) == bool(self.file):
            raise ValueError(
                "a cave has either points, such as points = [[100, 200], [160, 230]], or a distance field's file."
            )
        for name in ("radius", "depth") if self.file else ("position", "rotation", "scale"):
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is only for a cave with {'points' if self.file else 'a file'}. Drop it.")
        if self.file and not self.position:
            raise ValueError("position is missing. Add a line such as position = [100, 200].")
        for name, given in (("radius", self.radius), ("depth", self.depth)):
            if isinstance(given, tuple) and len(given) != len(self.points):
                raise ValueError(
                    f"{name} has {len(given)} numbers for {len(self.points)} points. Give one, or one each."
                )
        if self.depth is not None and all(len(point) == 3 for point in self.points):
            raise ValueError("its points are [x, y, z], which have heights already. Drop depth, or write [x, z].")
        if self.points and (least := float(self.radii.min())) < 2 * self.voxel:
            raise ValueError(f"a radius of {least:g} is lost in voxels of {self.voxel:g}. Set voxel = {least / 2:g}.")

    @property
    def radii(self) -> F64_1D:
        return np.full(len(self.points), self.radius or RADIUS)


def hollows_of(tables: Sequence[CaveTable]) -> tuple[Hollow, ...]:
    """Reads the distance fields that they name."""
    return tuple(
        Hollow(
            _solid(table, table.file) if table.file else _tunnel(table),
            adds=table.op == "add",
            roughness=table.roughness,
            voxel=table.voxel,
            label=f"[[caves]] number {number}",
        )
        for number, table in enumerate(tables, 1)
    )


def _tunnel(table: CaveTable) -> Tunnel:
    is_depth, radii = np.array([len(point) == 2 for point in table.points]), table.radii
    points = np.array([(point[0], point[1] * (len(point) == 3), point[-1]) for point in table.points])
    if table.op == "add" and table.depth is None and len(points) == 2 and is_depth.all():
        return _arch(points, radii)
    depth = table.depth
    if depth is None:
        depth = 0.0 if table.op == "add" else _DEPTH_IN_RADII * float(np.median(radii))
    if isinstance(depth, float) and table.op != "add" and is_depth.all() and np.ptp(points, axis=0).any():
        return _sinking(points, radii, depth, may_climb=table.depth is not None)
    points[is_depth, 1] = np.full(len(points), depth)[is_depth]
    return Tunnel(points, radii, is_depth)


def _sinking(given: F64_2D, radii: F64_1D, depth: float, *, may_climb: bool) -> Tunnel:
    """From its first point, where its floor meets the ground."""
    from polykiln.synth.sdf.curves import radii_along, spline_through

    curve, places = spline_through(given)
    lengths = np.r_[0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()]
    # The given points stay, so that a chamber at one keeps its radius.
    knots = np.unique(np.interp(np.arange(len(given)), places, lengths))
    spacing = max(_FOLLOWING_RADII * float(np.median(radii)), lengths[-1] / MOST_POINTS)
    counts = np.r_[0, np.ceil(np.diff(knots) / spacing).cumsum()]
    ways = np.interp(np.arange(counts[-1] + 1), counts, knots)
    depths = np.minimum(depth, _DESCENT * ways - FLOOR_DEPTH * radii[0])
    points = np.column_stack([np.interp(ways, lengths, curve[:, 0]), depths, np.interp(ways, lengths, curve[:, 2])])
    radii = radii_along(given, tuple(radii), np.interp(ways, lengths, places), smooth=True)
    return Tunnel(points, radii, np.ones(len(points), np.bool_), may_climb)


def _arch(feet: F64_2D, radii: F64_1D) -> Tunnel:
    """Half a circle."""
    angles = np.linspace(0, np.pi, 7)
    shares = (1 - np.cos(angles)) / 2
    points = feet[0] + shares[:, None] * (feet[1] - feet[0])
    points[:, 1] = -np.sin(angles) * np.linalg.norm(feet[1] - feet[0]) / 2
    return Tunnel(
        points, np.interp(shares, (0, 1), radii) * (1 + _FLARE * np.cos(angles) ** 4), np.ones(len(points), np.bool_)
    )


def _solid(table: CaveTable, path: Path) -> Solid:
    from polykiln.pipeline.fields.reading import read_field
    from polykiln.pipeline.first_run import ensure_kernels
    from polykiln.pipeline.inputs import blaming
    from polykiln.pipeline.observer import Observer
    from polykiln.synth.sdf.evaluating import Grid, distances
    from polykiln.synth.sdf.lowering import lowered
    from polykiln.synth.sdf.octree import bounds_of
    from polykiln.synth.sdf.program import whole_tape

    assert table.position
    field, scale, (x, *height, z) = read_field(path), table.scale or 1.0, table.position
    ensure_kernels(Observer(), parts=["fields"])
    with blaming(path):
        program, reach = lowered(field.edits, field.color)
        if (bounds := bounds_of(program, reach)) is None:
            raise PolykilnError("its edits leave nothing. Check their ops, sizes and positions.")
    turn, position = rotation_from_degrees(table.rotation or (0, 0, 0))[:3, :3], np.array([x, sum(height), z])
    corners = np.where(list(np.ndindex(2, 2, 2)), bounds.high, bounds.low) @ turn.T * scale + position
    box, tapes = np.array([corners.min(axis=0), corners.max(axis=0)]), whole_tape(program)
    if (size := float(np.ptp(box, axis=0).max())) < 4 * table.voxel:
        raise PolykilnError(
            f"{path.name}: it is {size:.3g} m across, which is lost in voxels of {table.voxel:g} m."
            " Give its cave a larger scale."
        )

    def distances_at(points: F64_2D) -> F64_1D:
        # A matrix product's bits would depend on how many points it is given.
        own = np.ascontiguousarray(((points - position)[:, :, None] * (turn / scale)).sum(axis=1).T)
        return scale * distances(program, tapes, Grid(0, 0, 0, 1), np.array([0, len(points)]), own)

    return Solid(distances_at, box, None if height else (x, z))
