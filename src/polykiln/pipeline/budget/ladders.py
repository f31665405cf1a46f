"""What each size and quality of an image costs and loses, and the best choice for many images together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import U8_3D
from polykiln.formats.lossy_images import decode_own, enlarged
from polykiln.pipeline.dressing.recoding import Coding, Recoder, Role

# These are encoded, and the whole numbers between them interpolated.
_MEASURED_QUALITIES = (20, 60, 80, 90, 96, 100)
# A large image is judged by this many tiles of this side, across and down. They keep to the formats' blocks.
_TILES, _TILE_SIDE = 6, 64
_LEAST_SIDE = 4
# In sRGB steps of the lit picture, for each step of the map, or for each degree of a normal.
_VISIBILITY: dict[Role, float] = {"normal": 1.0, "color": 1.0, "emissive": 0.5, "data": 0.25}


class Rung(NamedTuple):
    coding: Coding
    bytes: float  # an estimate
    texels: int
    error: float


def ladder_of(recoder: Recoder, weight: float, most_halvings: int, *, with_qualities: bool) -> list[Rung]:
    """`weight` is the image's share of what is seen."""
    whole, rungs = recoder.pixels(0), []
    for halvings in range(most_halvings + 1):
        pixels = recoder.pixels(halvings)
        if halvings and max(pixels.shape[:2]) < _LEAST_SIDE:
            break
        blur = _difference(_sample(whole), _sample(enlarged(pixels, *whole.shape[1::-1])), recoder.role)
        for quality, size, loss in _sizes_and_losses(recoder, halvings) if with_qualities else [(None, 0.0, 0.0)]:
            error = weight * _VISIBILITY[recoder.role] * float(np.hypot(blur, loss))
            rungs.append(Rung(Coding(halvings, quality), size, pixels.shape[0] * pixels.shape[1], error))
    return rungs


def _sizes_and_losses(recoder: Recoder, halvings: int) -> list[tuple[int | None, float, float]]:
    sample = _sample(pixels := recoder.pixels(halvings))
    scale = pixels.size / sample.size
    lossless = scale * len(recoder.encode(sample, Coding(halvings)))
    found: list[tuple[int | None, float, float]] = [
        (None, lossless if halvings else min(lossless, len(recoder.as_it_is)), 0.0)
    ]
    if recoder.may_be_lossy(halvings):
        files = [recoder.encode(sample, Coding(halvings, quality)) for quality in _MEASURED_QUALITIES]
        losses = [_difference(sample, decode_own(file, sample.shape[2]), recoder.role) for file in files]
        qualities = np.arange(_MEASURED_QUALITIES[0], 101)
        sizes = np.exp(np.interp(qualities, _MEASURED_QUALITIES, np.log([scale * len(file) for file in files])))
        found += zip(qualities.tolist(), sizes, np.interp(qualities, _MEASURED_QUALITIES, losses), strict=True)
    return found


def _sample(pixels: U8_3D) -> U8_3D:
    for axis in (0, 1):
        if pixels.shape[axis] > _TILES * _TILE_SIDE:
            starts = ((np.arange(_TILES) + 0.5) / _TILES * (pixels.shape[axis] // _TILE_SIDE)).astype(int) * _TILE_SIDE
            pixels = pixels.take((starts[:, None] + np.arange(_TILE_SIDE)).reshape(-1), axis)
    return pixels


def _difference(one: U8_3D, other: U8_3D, role: Role) -> float:
    first, second = one.astype(np.float32), other.astype(np.float32)
    if role != "normal":
        return float(np.abs(first - second).mean())
    first, second = ((each - 127.5) / np.linalg.norm(each - 127.5, axis=2, keepdims=True) for each in (first, second))
    return float(np.degrees(np.linalg.norm(first - second, axis=2).mean()))


def climb(costs: Sequence[Sequence[float]], errors: Sequence[Sequence[float]], room: float) -> list[int]:
    """A rung of each ladder. From the cheapest, it takes the affordable step that saves most error for its cost."""
    ladders = [(np.array(cost, float), np.array(error)) for cost, error in zip(costs, errors, strict=True)]
    chosen = [int(np.lexsort((error, cost))[0]) for cost, error in ladders]
    room -= sum(cost[at] for (cost, _), at in zip(ladders, chosen, strict=True))

    def best_step(ladder: int) -> tuple[float, int]:
        (cost, error), at = ladders[ladder], chosen[ladder]
        rates = np.where(cost - cost[at] <= room, (error[at] - error) / np.maximum(cost - cost[at], 1e-9), 0)
        return float(rates.max()), int(rates.argmax())

    steps = {ladder: best_step(ladder) for ladder in range(len(ladders))}
    while steps := {ladder: step for ladder, step in steps.items() if step[0] > 0}:
        ladder = max(steps, key=steps.__getitem__)
        if steps[ladder] == best_step(ladder):  # it may have been found when there was more room
            cost, rung = ladders[ladder][0], steps[ladder][1]
            room -= cost[rung] - cost[chosen[ladder]]
            chosen[ladder] = rung
        steps[ladder] = best_step(ladder)
    return chosen
