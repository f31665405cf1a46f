"""The words from which shaders/looks.wgsl dresses each character."""

from collections.abc import Mapping

import numpy as np

from polykiln.core.arrays import U32_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Image
from polykiln.runtime.crowds.figure import Figure
from polykiln.runtime.crowds.layouts import SPOT_WORDS, TROOP_WORDS
from polykiln.runtime.words import NOWHERE
from polykiln.runtime.world import Crowd, axes_toward

_SPOTS = 256
# Of the model's diagonal, and then of a decal's side.
_DECAL_SIDE, _DECAL_DEPTH = 0.1, 0.7
# A decal rides on one joint, and would slide where others have much say.
_LEAST_WEIGHT = 0.75


def word_count(crowd: Crowd) -> int:
    spots = SPOT_WORDS * _SPOTS * bool(crowd.decals)
    return TROOP_WORDS["end"] + 3 * len(crowd.tints) + len(crowd.skins) + len(crowd.decals) + spots


def troop_words(
    crowd: Crowd, figure: Figure, address: int, impostor_page: int, image_numbers: Mapping[Image, int]
) -> U32_1D:
    body = figure.bodies[0]
    if crowd.skins and "uvs" not in body.others:
        raise PolykilnError("a crowd's skins need a model with UVs. Build it first, which makes some.")
    rest = body.posed(figure.at_rest)[body.triangles].astype(np.float64)
    crosses = np.cross(rest[:, 1] - rest[:, 0], rest[:, 2] - rest[:, 0])
    areas = np.linalg.norm(crosses, axis=1)
    own_skin = figure.materials[np.bincount(body.materials, areas).argmax()].base_color_texture
    lists = {
        "tints": np.array(crowd.tints, np.float32).view(np.uint32),
        "skins": np.array([image_numbers[each] for each in crowd.skins], np.uint32),
        "decals": np.array([image_numbers[each] for each in crowd.decals], np.uint32),
        "spots": _spots(crowd, figure, rest.mean(axis=1), crosses) if crowd.decals else np.zeros(0, np.uint32),
    }
    header = np.zeros(TROOP_WORDS["end"], np.uint32)
    header[:4] = figure.sphere.astype(np.float32).view(np.uint32)
    header[TROOP_WORDS["impostor_page"]] = impostor_page
    header[TROOP_WORDS["own_skin"]] = image_numbers[own_skin.image] if own_skin else NOWHERE
    header[TROOP_WORDS["decals_each"]] = crowd.decal_count * bool(crowd.decals)
    address += len(header)
    for name, items in lists.items():
        header[TROOP_WORDS[name] :][:2] = len(items), address
        address += items.size
    return np.concatenate([header, *(items.reshape(-1) for items in lists.values())])


def _spots(crowd: Crowd, figure: Figure, centers: Array, crosses: Array) -> Array:
    """Spread by area, each upright on the model at rest."""
    body = figure.bodies[0]
    areas, corners = np.linalg.norm(crosses, axis=1), body.triangles[:, 0]
    chances = np.cumsum(areas * np.where(body.weights[corners, 0] >= _LEAST_WEIGHT, 1, 0.01))
    chosen = np.searchsorted(chances, (np.arange(_SPOTS) + 0.5) / _SPOTS * chances[-1])
    side = crowd.decal_size or _DECAL_SIDE * figure.diagonal
    spots = np.zeros((_SPOTS, SPOT_WORDS), np.uint32)
    for spot, triangle in zip(spots, chosen, strict=True):
        spot[0] = joint = body.joints[corners[triangle], 0]
        axes = axes_toward(crosses[triangle]) if areas[triangle] else np.eye(3)
        rest_from_joint = figure.at_rest[joint].astype(np.float64)
        box = np.column_stack([axes * side * [1, 1, _DECAL_DEPTH], centers[triangle] - rest_from_joint[:, 3]])
        spot[1:] = (np.linalg.pinv(rest_from_joint[:, :3]) @ box).astype(np.float32).view(np.uint32).reshape(-1)
    return spots
