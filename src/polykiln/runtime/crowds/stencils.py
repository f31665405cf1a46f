"""Where a character's cut-outs are solid, for its impostors."""

import math
from collections.abc import Sequence

import numpy as np

from polykiln.core.arrays import U8_3D
from polykiln.core.material import Material
from polykiln.formats.images import decode_image
from polykiln.geometry.texture_sampling import sample_texture
from polykiln.runtime.crowds.figure import Body
from polykiln.runtime.crowds.layouts import IMPOSTOR_SIDE

# The more triangles a body has, the fewer texels each covers, and the fewer cells it needs.
_MOST_CELLS = 1 << 20


def stencils_of(body: Body, materials: Sequence[Material]) -> U8_3D:
    """For each triangle, a grid over the weights of its first two corners, which is 1 where it is solid."""
    cut_outs = [number for number in np.unique(body.materials) if materials[number].alpha_mode != "opaque"]
    side = min(max(math.isqrt(_MOST_CELLS // len(body.triangles)), 1), IMPOSTOR_SIDE) if cut_outs else 1
    stencils = np.ones((len(body.triangles), side, side), np.uint8)
    # A cell on the diagonal is half outside its triangle, and this point lies in the other half.
    first, second = (np.indices((side, side)).reshape(2, -1) + 1 / 3) / side
    weights = np.column_stack([first, second, 1 - first - second]).astype(np.float32)
    for number in cut_outs:
        material, corners = materials[number], body.triangles[body.materials == number]
        alphas = np.full((len(corners), side * side), material.base_color[3], np.float32)
        if "colors" in body.others:
            alphas *= body.others["colors"][corners, 3] @ weights.T / 255
        if (texture := material.base_color_texture) and "uvs" in body.others and not texture.image.faces:
            uvs = (weights @ body.others["uvs"][corners]).reshape(-1, 2)
            alphas *= sample_texture(texture, decode_image(texture.image), uvs, srgb=False)[:, 3].reshape(alphas.shape)
        cutoff = 0.5 if material.alpha_mode == "blend" else material.alpha_cutoff
        stencils[body.materials == number] = alphas.reshape(-1, side, side) >= cutoff
    return stencils
