"""The impostor stage: bake the frames, choose the cards, and measure both ways of drawing them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.impostor.cards import ARRANGEMENTS, cards
from polykiln.compiler.impostor.drawing import covered_by_cards, draw_octahedral
from polykiln.compiler.impostor.frames import Looker, bake_frames
from polykiln.compiler.impostor.octahedron import Ball
from polykiln.core.arrays import F32_2D, U8_3D, Array
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.bvh import bounds_of
from polykiln.geometry.rays import MISS
from polykiln.measure.camera import Camera, all_round
from polykiln.measure.distance import SurfaceDistance
from polykiln.measure.views import summarize

# Empty texels round each frame, so that filtering does not reach the next.
_MARGIN_TEXELS = 2
_MEASURED_VIEWS, _MEASURED_PIXELS = 24, 128
# More cards must cut the silhouette's error to this share, to be worth their overdraw.
_WORTH_MORE_CARDS = 0.9


@dataclass(frozen=True)
class Fidelity:
    silhouette_share: float
    outline_distance: SurfaceDistance  # in the picture's plane, since that is all that an impostor has


@dataclass(frozen=True)
class Impostor:
    ball: Ball
    maps: dict[str, U8_3D]
    emissive_scale: float  # what white stands for in that map
    cards: Mesh
    as_cards: Fidelity
    as_octahedral: Fidelity


def bake_impostor(source: BakeSource, *, frame_texels: int, maps: Sequence[str]) -> Impostor:
    """Always colour and normals. Of `maps`, occlusion, roughness, metallic and emissive are added."""
    looker, ball = Looker(source), _ball_around(source.mesh.positions, frame_texels)
    brightest = max(max(material.emissive) for material in source.used_materials) or 1.0
    images = bake_frames(looker, ball, frame_texels, maps, brightest)
    color, normal = images["color"], images["normal"]
    arrangements = [cards(ball, color, normal, planes) for planes in ARRANGEMENTS]

    def draw(angles: tuple[float, float]) -> Array:
        """Coverage: of the source, of the octahedral impostor, and of each arrangement of cards."""
        camera = Camera(ball.center, ball.radius, ball.radius, *angles)
        rays = camera.rays(*((np.indices((_MEASURED_PIXELS,) * 2).reshape(2, -1) + 0.5) * (2 / _MEASURED_PIXELS) - 1))
        octahedral = draw_octahedral(ball, color, normal, camera.world_from_view[:, 2], *rays)[0] >= 0.5
        flat = [covered_by_cards(mesh, color, rays[0], rays[1][0]) for mesh in arrangements]
        return np.reshape([looker.look(*rays).faces != MISS, octahedral, *flat], (-1, *(_MEASURED_PIXELS,) * 2))

    truth, *drawn = np.stack(parallel_map(draw, all_round(_MEASURED_VIEWS)), axis=1)
    as_octahedral, *as_cards = parallel_map(lambda each: _fidelity(truth, each, ball, frame_texels), drawn)
    best = int(np.argmin([each.silhouette_share / _WORTH_MORE_CARDS**rank for rank, each in enumerate(as_cards)]))
    return Impostor(ball, images, brightest, arrangements[best], as_cards[best], as_octahedral)


def _ball_around(positions: F32_2D, frame_texels: int) -> Ball:
    center = np.mean(bounds_of(positions), axis=0)
    spans = ranges(len(positions), 1 << 16)
    reach = max(parallel_map(lambda span: np.linalg.norm(positions[slice(*span)] - center, axis=1).max(), spans))
    return Ball(center, float(reach) * frame_texels / (frame_texels - 2 * _MARGIN_TEXELS))


def _fidelity(truth: Array, drawn: Array, ball: Ball, frame_texels: int) -> Fidelity:
    """From each pixel on either outline to the nearest that the other covers. Nothing is truer than half a texel."""
    from scipy import ndimage

    pixels = [
        ndimage.distance_transform_edt(~other)[own & ~ndimage.binary_erosion(own)]
        for pair in zip(truth, drawn, strict=True)
        for own, other in (pair, pair[::-1])
    ]
    distances = np.maximum(np.concatenate(pixels) * 2 / _MEASURED_PIXELS, 1 / frame_texels) * ball.radius
    return Fidelity(float((truth ^ drawn).sum() / max((truth | drawn).sum(), 1)), summarize(distances))
