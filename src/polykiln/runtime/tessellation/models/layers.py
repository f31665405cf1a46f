"""Displacement maps as 16-bit texels in one buffer. They have no mips, so that the surface is the same at any rate."""

from collections.abc import Mapping, Sequence

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Displacement
from polykiln.formats.images import decode_image
from polykiln.geometry.subdivision.faces import split_face_uvs
from polykiln.runtime.materials import slot_row
from polykiln.runtime.pieces import Piece
from polykiln.runtime.tessellation.models.layouts import DISPLACEMENT, MOST_LAYERS, TENSIONS, WRAPS


class Layers:
    """`stacks` holds each material's layers, by its number."""

    def __init__(self, stacks: Mapping[int, Sequence[Displacement]]) -> None:
        distinct = list(dict.fromkeys(map(tuple, stacks.values())))
        layers = [layer for stack in distinct for layer in stack]
        if len(layers) > MOST_LAYERS:
            raise PolykilnError(f"a scene may tessellate {MOST_LAYERS} layers of displacement, in all its materials.")
        firsts = dict(zip(distinct, np.cumsum([0, *map(len, distinct)]).tolist(), strict=False))
        self.spans = {number: range(at := firsts[tuple(stack)], at + len(stack)) for number, stack in stacks.items()}
        one_of_each = {(layer.texture.image, layer.is_vector): layer for layer in layers}
        # Ptex is read by words, so it comes before any map with an odd number of texels.
        in_order = sorted(one_of_each, key=lambda key: key[0].faces is None)
        maps = {key: _texels_of(one_of_each[key]) for key in in_order}
        self._layers, self.has_ptex = layers, any(image.faces for image, _ in maps)
        starts = dict(zip(maps, np.cumsum([0, *(each.size for each in maps.values())]).tolist(), strict=False))
        self.rows = DISPLACEMENT.zeros(MOST_LAYERS)
        for number, layer in enumerate(layers):
            key = layer.texture.image, layer.is_vector
            self.rows[number] = _row_of(layer, maps[key].shape, starts[key])[0]
        padding = np.zeros(sum(each.size for each in maps.values()) % 2, np.uint16)
        self.texels = np.concatenate([*(each.reshape(-1) for each in maps.values()), padding])

    def texels_along(self, piece: Piece, uv_edges: Array) -> Array:
        """The most texels that its edges cross in any layer. The last axis holds their steps in both UV sets."""
        most = np.zeros(uv_edges.shape[:-1])
        for number in self.spans[piece.material]:
            row = self.rows[number]
            steps = uv_edges[..., 2:] if row["uv_set"] else uv_edges[..., :2]
            if ptex := self._layers[number].texture.image.faces:
                faces = split_face_uvs(piece.primitive.attributes["TEXCOORD_1"][piece.primitive.indices[::3]])[0]
                steps = steps * (1 << ptex.log_sizes[faces, None])
            most = np.fmax(most, np.hypot(steps @ row["x_row"][:2], steps @ row["y_row"][:2]))
        return most


def _texels_of(layer: Displacement) -> Array:
    if layer.texture.image.faces:
        from polykiln.runtime.ptex_words import layer_shorts

        return layer_shorts(layer.texture.image.faces)
    pixels = decode_image(layer.texture.image)
    channels = [0] if not layer.is_vector else [0, 1, 2] if pixels.shape[2] >= 3 else [0, 0, 0]
    texels: Array = pixels[:, :, channels].astype(np.uint16, copy=False)
    return texels * np.uint16(257) if pixels.dtype == np.uint8 else texels


def _row_of(layer: Displacement, shape: tuple[int, ...], first_texel: int) -> Array:
    ptex, slot = layer.texture.image.faces, slot_row(layer.texture, {layer.texture.image: 0})[0]
    height, width, channels = (1, 1, ptex.texels.shape[1]) if ptex else shape
    return DISPLACEMENT.one(
        x_row=slot["u_row"] * width,
        y_row=slot["v_row"] * height,
        scale=layer.scale / 65_535,
        bias=layer.bias,
        size=(width, height),
        channels=channels,
        first_texel=first_texel,
        wrap=tuple(map(WRAPS.index, layer.texture.wrap)),
        uv_set=layer.texture.uv_set,
        is_nearest=layer.texture.nearest,
        tension=TENSIONS.index(layer.tension),
        is_ptex=ptex is not None,
    )
