"""Views that hold what is drawn."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.runtime.actors import Actor
from polykiln.runtime.assets import Asset, Part
from polykiln.runtime.cast import Cast
from polykiln.runtime.world import Placement, View, axes_toward

_MARGIN = 0.06
_TURNTABLE_STEP_DEG = 5
_AXES = np.array([axis for axis in itertools.product((-1, 0, 1), repeat=3) if axis > (0, 0, 0)], np.float32)
# A clip is sampled this often, within a budget that all actors share.
_POSES_PER_SECOND, _LEAST_POSES, _MOST_POSES = 30, 8, 600
_MOST_POINTS, _MOST_POINTS_PER_POSE = 200_000, 2000


@dataclass(frozen=True)
class Framing:
    azimuth_deg: float = 25.0
    elevation_deg: float = 15.0
    field_of_view_deg: float = 30.0

    def view_of(self, points: F64_2D, aspect: float, *, turns: bool = False) -> View:
        """If it `turns`, the points stay in the picture all the way round the target."""
        if not turns:
            return view_of(points, aspect, self.azimuth_deg, self.elevation_deg, self.field_of_view_deg)
        target = (points.min(axis=0) + points.max(axis=0)) / 2
        sides = (direction_of(azimuth, self.elevation_deg) for azimuth in range(0, 360, _TURNTABLE_STEP_DEG))
        distance = max(
            _distance((points - target) @ axes_toward(side), aspect, self.field_of_view_deg) for side in sides
        )
        return View(
            target + direction_of(self.azimuth_deg, self.elevation_deg) * distance, target, self.field_of_view_deg
        )


def view_of(
    points: F64_2D,
    aspect: float,
    azimuth_deg: float = 25.0,
    elevation_deg: float = 15.0,
    field_of_view_deg: float = 30.0,
) -> View:
    axes = axes_toward(direction_of(azimuth_deg, elevation_deg))
    seen = (points - points[0]) @ axes
    center = (seen.min(axis=0) + seen.max(axis=0)) / 2
    target = points[0] + axes @ center
    return View(target + axes[:, 2] * _distance(seen - center, aspect, field_of_view_deg), target, field_of_view_deg)


def _distance(seen: F64_2D, aspect: float, field_of_view_deg: float) -> float:
    across, up, nearness = seen.T
    slope = math.tan(math.radians(field_of_view_deg) / 2) / (1 + _MARGIN)
    return float((np.maximum(np.abs(across) / aspect, np.abs(up)) / slope + nearness).max()) or 1.0


def direction_of(azimuth_deg: float, elevation_deg: float) -> F64_1D:
    """The azimuth runs from +Z towards +X."""
    azimuth, elevation = math.radians(azimuth_deg), math.radians(elevation_deg)
    level = math.cos(elevation)
    return np.array([level * math.sin(azimuth), math.sin(elevation), level * math.cos(azimuth)])


def turned(view: View, degrees: float) -> View:
    """About the vertical through its target."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    turn = np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])
    return replace(view, position=view.target + turn @ (view.position - view.target))


def swept_outline(cast: Cast, subjects: Sequence[Placement], others: F64_2D | None = None) -> F64_2D:
    """Points that span those placements throughout their clips, and the others. With neither, they span all."""
    wanted = set(subjects)
    actors = [actor for actor in cast.leads if actor.placement in wanted]
    if not actors and others is not None:
        return others
    actors = actors or cast.leads
    most = max(_MOST_POSES // max(sum(actor.moves for actor in actors), 1), _LEAST_POSES)
    poses = [min(math.ceil(actor.duration * _POSES_PER_SECOND) + 1, most) for actor in actors]
    count = min(_MOST_POINTS // sum(poses), _MOST_POINTS_PER_POSE)
    samples = {asset: _Sample(asset, count) for asset in {actor.asset for actor in actors}}
    outlines = [] if others is None else [others]
    for actor, pose_count in zip(actors, poses, strict=True):
        for seconds in np.linspace(0, actor.duration, pose_count):
            actor.move_to(seconds - actor.placement.clip_offset_seconds)
            outlines += [actor.outline, samples[actor.asset].on(actor)]
    return np.concatenate(outlines)


class _Sample:
    """About `count` of an asset's vertices. Its outline alone cuts a tenth off round shapes, and leaves out morphs."""

    def __init__(self, asset: Asset, count: int) -> None:
        known = (part for part in asset.parts if part.piece.is_control or not part.piece.cage)
        parts = [part for part in known if 0 in part.levels]
        share = count / max(sum(part.piece.vertex_count for part in parts), 1)
        random = np.random.default_rng(0)
        points, carriers, start = [np.zeros((0, 3))], [np.zeros(0, int)], 0
        self._morphing: list[tuple[Part, int, Array]] = []
        for part in parts:
            attributes, total = part.piece.primitive.attributes, part.piece.vertex_count
            chosen = random.choice(total, min(math.ceil(share * total), total), replace=False)
            if offsets := [target["POSITION"] for target in part.piece.primitive.targets]:
                reaches = ((attributes["POSITION"] + each) @ _AXES.T for each in offsets)
                chosen = np.union1d(chosen, [(each.argmin(axis=0), each.argmax(axis=0)) for each in reaches])
                self._morphing.append((part, start, np.array([each[chosen] for each in offsets])))
            points.append((part.piece.cage.limit_points if part.piece.cage else attributes["POSITION"])[chosen])
            if part.skeleton is None:
                carriers.append(np.full(len(chosen), part.node))
            else:
                carriers.append(asset.joints_of(part.skeleton).start + attributes["JOINTS_0"][chosen, 0].astype(int))
            start += len(chosen)
        self._points, self._carriers = np.concatenate(points), np.concatenate(carriers)

    def on(self, actor: Actor) -> F64_2D:
        """In the world. A skinned vertex goes with the joint that has the most say in it."""
        points, matrices = self._points.copy(), actor.matrices[self._carriers]
        for part, start, offsets in self._morphing:
            points[start : start + offsets.shape[1]] += np.tensordot(actor.morph_weights(part), offsets, 1)
        return np.asarray(np.einsum("nij,nj->ni", matrices[:, :3, :3], points) + matrices[:, :3, 3])
