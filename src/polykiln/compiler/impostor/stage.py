"""The impostor stage: bake the frames, choose the cards, and measure both ways of drawing them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.compiler.bake import BakeSource
from polykiln.compiler.impostor.cards import arrangements
from polykiln.compiler.impostor.drawing import draw_octahedral
from polykiln.compiler.impostor.frames import Looker, bake_frames
from polykiln.compiler.impostor.octahedron import Ball
from polykiln.core.arrays import F32_2D, U8_3D, Array
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.geometry.bvh import bounds_of
from polykiln.measure.camera import Camera, all_round
from polykiln.measure.distance import SurfaceDistance
from polykiln.measure.views import summarize

# Empty texels round each frame, so that filtering does not reach the next.
_MARGIN_TEXELS = 2
_MEASURED_VIEWS, _MEASURED_PIXELS = 16, 112
# Twice the triangles must cut the error by a tenth.
_TRIANGLE_EXPONENT = 0.15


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
    meshes = list(arrangements(ball, color, normal))
    material = Material(base_color_texture=Texture(Image("", pixels=color)), alpha_mode="mask", double_sided=False)
    lookers = [looker, *(Looker(BakeSource.of(mesh, [material])) for mesh in meshes)]

    def draw(angles: tuple[float, float]) -> Array:
        """Depths, infinite where nothing is: of the source, of each arrangement, and of the octahedral impostor."""
        camera = Camera(ball.center, ball.radius, 2 * ball.radius, *angles)
        rays = camera.rays(*((np.indices((_MEASURED_PIXELS,) * 2).reshape(2, -1) + 0.5) * (2 / _MEASURED_PIXELS) - 1))
        octahedral = draw_octahedral(ball, color, normal, camera.world_from_view[:, 2], *rays)[0] >= 0.5
        depths = [*(each.look(*rays).distances for each in lookers), np.where(octahedral, 0, np.inf)]
        return np.reshape(depths, (-1, _MEASURED_PIXELS, _MEASURED_PIXELS))

    truth, *as_cards, octahedral = np.stack(parallel_map(draw, all_round(_MEASURED_VIEWS)), axis=1)

    def cost(index: int) -> float:
        """A pixel is wrong if only one covers it, and partly so if it shows something at another depth."""
        either = np.isfinite(np.minimum(truth, as_cards[index]))
        wrong = np.minimum(np.abs(truth[either] - as_cards[index][either]) / ball.radius, 1)
        return float(wrong.sum() / max(len(wrong), 1) * len(meshes[index].faces) ** _TRIANGLE_EXPONENT)

    best = min(range(len(meshes)), key=cost)
    fidelities = (
        _fidelity(np.isfinite(truth), np.isfinite(each), ball, frame_texels) for each in (as_cards[best], octahedral)
    )
    return Impostor(ball, images, brightest, meshes[best], *fidelities)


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
