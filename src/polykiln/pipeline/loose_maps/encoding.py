"""Contents as the bytes of their files."""

import functools
from collections.abc import Iterable

from polykiln.core.parallel import parallel_map
from polykiln.formats.dds import encode_dds
from polykiln.formats.images import decode_image, encode_image
from polykiln.formats.ktx2 import encode_ktx2
from polykiln.formats.png import SIGNATURE, pixels_alone
from polykiln.pipeline.loose_maps.composing import TANGENT_SPACE_MAPS, compose
from polykiln.pipeline.loose_maps.for_gpu import block_texture
from polykiln.pipeline.loose_maps.layers import Content
from polykiln.pipeline.options.loose_maps import MAP_FORMATS, LooseMapOptions
from polykiln.pipeline.options.maps import LOOSE_MAPS

_CONTAINERS = {".dds": encode_dds, ".ktx2": encode_ktx2}
# Enough for all of one material's textures, and few enough that a kitbash's are never all in memory.
_DECODED_AT_ONCE = 6


def encode_contents(contents: Iterable[Content], options: LooseMapOptions) -> dict[Content, bytes]:
    decode, form = functools.lru_cache(_DECODED_AT_ONCE)(decode_image), MAP_FORMATS[options.map_format]

    def encode(content: Content) -> bytes:
        if form.is_for_gpu:
            return _CONTAINERS[form.suffix](block_texture(content, decode, green=options.green))
        return _unchanged_png(content, options) or encode_image(
            compose(content, decode, form.dtype, green=options.green), form.suffix
        )

    distinct = list(dict.fromkeys(contents))
    return dict(zip(distinct, parallel_map(encode, distinct), strict=True))


def _unchanged_png(content: Content, options: LooseMapOptions) -> bytes | None:
    name, layer = content.parts[0], content.layers[0]
    is_whole = len(content.parts) == 1 and name in ("normal", *LOOSE_MAPS) and layer.gain == (1,)
    if not is_whole or options.map_format != "png" or (options.green == "down" and name in TANGENT_SPACE_MAPS):
        return None
    encoded = layer.texture.image.encoded if layer.texture else None
    return pixels_alone(encoded) if encoded and encoded.startswith(SIGNATURE) else None
