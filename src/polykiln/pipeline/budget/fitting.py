"""Fits a finished scene's images into the bytes that its geometry leaves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.parallel import parallel_map
from polykiln.geometry.sampling import face_areas
from polykiln.pipeline.budget.ladders import Rung, climb, ladder_of
from polykiln.pipeline.delivery import Delivered, as_stored, deliver, gpu_bytes_per_texel
from polykiln.pipeline.dressing.recoding import Coding, Recoder, recoders_of
from polykiln.pipeline.finished import Finished

# An atlas's gutters keep its charts apart for one halving. For more, it is baked again.
_MOST_HALVINGS_OF_A_BAKE, _MOST_HALVINGS = 1, 14
# Sizes are estimated, so the files are made, weighed and made again until this little is left over.
_SLACK, _ATTEMPTS = 0.025, 4


@dataclass(frozen=True)
class Fitted:
    delivered: Delivered  # the smallest there is, if none fits
    fits: bool
    wants_smaller_bake: bool


def fit_images(finished: Finished) -> Fitted:
    options = as_stored(finished.graph.options)
    limit, gpu_limit = (each[0] if each else math.inf for each in (options.max_bytes, options.max_gpu_bytes))
    recoders = recoders_of(finished.scene.materials, options.image_format or ("jpeg" if options.max_bytes else "png"))
    shares, is_baked = _shares_seen(finished)

    def ladder(recoder: Recoder) -> list[Rung]:
        most = _MOST_HALVINGS_OF_A_BAKE if is_baked[recoder.users].any() else _MOST_HALVINGS
        return ladder_of(recoder, shares[recoder.users].sum(), most, with_qualities=bool(options.max_bytes))

    def delivered_with(rungs: Sequence[Rung]) -> Delivered:
        codings = {each: rung.coding for each, rung in zip(recoders, rungs, strict=True)}
        return deliver(finished, codings if options.max_bytes else _usual(codings))

    with finished.graph.stages.running("fit"):
        ladders = parallel_map(ladder, recoders)
    best = [min(rungs, key=lambda rung: (-rung.coding.halvings, rung.bytes)) for rungs in ladders]
    least = delivered = delivered_with(best)
    if least.byte_count > limit or sum(least.gpu_bytes) > gpu_limit:
        return Fitted(least, False, False)

    if options.max_gpu_bytes:
        spare = (gpu_limit - sum(least.gpu_bytes) - len(least.gpu_bytes)) / gpu_bytes_per_texel(options)
        ladders = _within_texels(ladders, sum(rung.texels for rung in best) + spare)
    geometry = least.byte_count - sum(rung.bytes for rung in best)
    room, tried = limit - geometry, [best]
    while len(tried) <= _ATTEMPTS and (rungs := _within_bytes(ladders, room)) not in tried:
        attempt = delivered_with(rungs)
        if attempt.byte_count <= limit and _error(rungs) <= _error(best):
            best, delivered = rungs, attempt
        if (1 - _SLACK) * limit <= attempt.byte_count <= limit or not options.max_bytes:
            break
        tried.append(rungs)
        aim = limit * (1 - _SLACK / 2 * (1 if delivered is not least else len(tried) - 1) ** 2)
        room = sum(rung.bytes for rung in rungs) * (aim - geometry) / max(attempt.byte_count - geometry, 1)
    halved = [rung.coding.halvings for each, rung in zip(recoders, best, strict=True) if is_baked[each.users].any()]
    return Fitted(delivered, True, bool(halved) and all(halved))


def _usual(codings: dict[Recoder, Coding]) -> dict[Recoder, Coding]:
    return {recoder: recoder.usual_coding(coding.halvings) for recoder, coding in codings.items()}


def _error(rungs: Sequence[Rung]) -> float:
    return sum(rung.error for rung in rungs)


def _within_bytes(ladders: Sequence[Sequence[Rung]], room: float) -> list[Rung]:
    costs, errors = ([[getattr(rung, name) for rung in rungs] for rungs in ladders] for name in ("bytes", "error"))
    return [rungs[at] for rungs, at in zip(ladders, climb(costs, errors, room), strict=True)]


def _within_texels(ladders: Sequence[Sequence[Rung]], room: float) -> list[list[Rung]]:
    """Each ladder, without the sizes that GPU memory cannot afford."""
    lossless = [
        [rung._replace(bytes=rung.texels) for rung in rungs if rung.coding.quality is None] for rungs in ladders
    ]
    largest = _within_bytes(lossless, room)
    return [
        [rung for rung in rungs if rung.texels <= most.texels] for rungs, most in zip(ladders, largest, strict=True)
    ]


def _shares_seen(finished: Finished) -> tuple[np.ndarray, np.ndarray]:
    """For each material, its share of the surface, with each level counting half, and whether it is a bake's."""
    count = len(finished.scene.materials)
    shares, is_baked = np.zeros(count), np.zeros(count, np.bool_)
    for level, (mesh, look) in enumerate(zip(finished.meshes, finished.chain.looks, strict=True)):
        areas = np.bincount(mesh.material_ids, face_areas(mesh.positions, mesh.faces), minlength=count)
        shares = np.maximum(shares, areas / max(areas.sum(), 1e-30) / 2**level)
        is_baked |= (areas > 0) & (look.kind in ("baked", "impostor"))
    return shares, is_baked
