"""The pictures of the wipe: a reference and its stand-ins, in every view and every mode."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from polykiln.core.arrays import U8_3D
from polykiln.core.parallel import parallel_map
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.inspection.page import heat
from polykiln.inspection.page.model import Model
from polykiln.inspection.page.pictures import (
    encode_webp,
    icons_of,
    in_clay,
    line_cover,
    on_stage,
    pixels_from_edges,
    shaded,
)
from polykiln.measure.camera import Camera, frame
from polykiln.measure.sight import Subject
from polykiln.measure.snapshot import Snapshot, pixels_of, snapshot
from polykiln.measure.studio import exposure_for

SIZE = 800, 600
VIEWS = ("Front", "Back", "Close-up")
ANGLE_SCALE = heat.Scale(32.0)
# The turn of the normal in one pixel that the edges view draws as white.
EDGE_SCALE = heat.Scale(24.0)
# With more levels than this the pictures shrink, so that the page takes no longer and grows no larger.
_LEVELS_AT_FULL_SIZE = 5
_CLOSE_UP_ZOOM = 2.6
# Float32 rounding, in diagonals, must not glow.
_LEAST_DISTANCE_SCALE = 1e-4
_WIRE = np.array([0.02, 0.025, 0.04], np.float32)


class Picture(NamedTuple):
    mode: str
    view: int
    level: int | None  # None for the reference
    webp: bytes


@dataclass(frozen=True)
class Viewer:
    pictures: list[Picture]
    distance_scale: heat.Scale  # in the user's units
    icons: dict[int, bytes]  # of the first stand-in, by their side


def draw_viewer(reference: Model, stand_ins: Sequence[Model], unit: float, usual_distance: float) -> Viewer:
    """`unit` is the length of the models' own in the user's, in which the heat map reaches `usual_distance`."""
    shrink = min(1.0, math.sqrt(_LEVELS_AT_FULL_SIZE / len(stand_ins)))
    size = 4 * round(SIZE[0] * shrink / 4), 3 * round(SIZE[0] * shrink / 4)
    (source, source_bvh), *levels = parallel_map(_prepared, [reference, *stand_ins])
    scale = heat.Scale.holding(max(usual_distance, _LEAST_DISTANCE_SCALE * source.diagonal * unit))
    exposure = exposure_for(source)
    front, back = (whole_view(source, size, turn_deg) for turn_deg in (0, 180))
    shots = parallel_map(lambda camera: snapshot(source, camera, size, exposure), [front, back])
    shots.append(snapshot(source, _close_up(source, shots[0]), size, exposure))
    icons: dict[int, bytes] = {}

    def draw(task: tuple[int, int | None]) -> list[Picture]:
        view, level = task
        first = shots[view]
        if level is None:
            drawn = {"shaded": shaded(first), "wire": in_clay(first), "edges": edges(first)}
        else:
            subject, bvh = levels[level]
            second = snapshot(subject, first.camera, size, exposure)
            angles, alone = heat.angles_deg(first, second)
            drawn = {
                "shaded": shaded(second),
                "wire": _wired(subject, second),
                "distance": heat.heat_map(first, second, heat.distances(first, source_bvh, second, bvh) * unit, scale),
                "angle": heat.heat_map(first, second, angles, ANGLE_SCALE, alone),
                "edges": edges(second),
            }
        if task == (0, 0):
            icons.update(icons_of(drawn["shaded"]))
        return [Picture(mode, view, level, encode_webp(pixels, _quality(mode))) for mode, pixels in drawn.items()]

    tasks = [(view, level) for view in reversed(range(len(VIEWS))) for level in (*range(len(levels)), None)]
    return Viewer([picture for drawn in parallel_map(draw, tasks) for picture in drawn], scale, icons)


def whole_view(subject: Subject, size: tuple[int, int], turn_deg: float = 0.0) -> Camera:
    """Three-quarter on to the front. A long thing is seen more from its side, and a flat one more from above."""
    across, tall, deep = subject.high - subject.low
    azimuth_deg = 60.0 if deep > 1.5 * across else 25.0
    elevation_deg = 45.0 if tall < 0.3 * min(across, deep) else 15.0
    return frame(
        subject.mesh.positions,
        azimuth_deg=azimuth_deg + turn_deg,
        elevation_deg=elevation_deg,
        aspect=size[0] / size[1],
    )


def _prepared(model: Model) -> tuple[Subject, Bvh]:
    return Subject(model.mesh, model.materials), build_bvh(model.mesh.positions, model.mesh.faces)


def _quality(mode: str) -> int:
    """The shaded pictures are compared closely. The others are busier, and need only be read."""
    return 82 if mode == "shaded" else 60


def _close_up(subject: Subject, shot: Snapshot) -> Camera:
    """Of the place with the most detail."""
    sight = shot.sight
    if len(sight.rays) == 0:
        return shot.camera
    turns = (np.minimum(heat.normal_turns_deg(shot), 15) + 0.01 * shot.alpha).reshape(shot.size[::-1])
    detail = uniform_filter(turns, int(shot.size[1] / _CLOSE_UP_ZOOM), mode="constant").reshape(-1)
    best = detail[sight.rays].argmax(keepdims=True)
    return shot.camera.closer(subject.shader.positions(sight.faces[best], sight.barycentrics[best])[0], _CLOSE_UP_ZOOM)


def _wired(subject: Subject, shot: Snapshot) -> U8_3D:
    sight, paint = shot.sight, np.zeros(len(shot.alpha), np.float32)
    points = pixels_of(shot.camera, shot.size, subject.mesh.positions)
    paint[sight.rays] = line_cover(pixels_from_edges(points, subject.mesh.faces, sight.faces, sight.barycentrics), 0.35)
    return in_clay(shot, paint, _WIRE)


def edges(shot: Snapshot) -> U8_3D:
    pixels = np.flatnonzero(shot.alpha)
    grey = 255 * np.sqrt(np.minimum(heat.normal_turns_deg(shot)[pixels] / EDGE_SCALE.top, 1))
    return on_stage(shot.size, pixels, np.repeat(grey[:, None], 3, axis=1), shot.alpha[pixels])
