"""How many triangles and texels a byte budget may pay for. These only start the search, which weighs what it makes."""

import math

from polykiln.pipeline.delivery import gpu_bytes_per_texel
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.maps import MIN_TEXTURE_SIZE

# Unless the user allows more. Past these, a build takes minutes to gain what nobody sees.
MOST_TRIANGLES, MOST_TEXTURE_SIZE = 100_000, 4096
_BYTES_PER_TRIANGLE = {"none": 37.0, "quantize": 19.0, "meshopt": 10.0}
_TEXELS_PER_BYTE = 6


def most_triangles(options: Options) -> int:
    return options.triangles[0] if options.triangles else MOST_TRIANGLES


def triangles_within(options: Options, level: int, share: float) -> int:
    """For that `share` of the level's budgets."""
    counts = [most_triangles(options)]
    if options.max_bytes and level < len(options.max_bytes):
        counts.append(int(share * options.max_bytes[level] / _BYTES_PER_TRIANGLE[options.compress]))
    if options.max_gpu_bytes and level < len(options.max_gpu_bytes):
        decoded = _BYTES_PER_TRIANGLE["none" if options.compress == "none" else "quantize"]
        counts.append(int(share * options.max_gpu_bytes[level] / decoded))
    return min(counts)


def texture_size_within(options: Options) -> int:
    texels = [float(options.texture_size or MOST_TEXTURE_SIZE) ** 2]
    if options.max_bytes:
        texels.append(options.max_bytes[0] * _TEXELS_PER_BYTE)
    if options.max_gpu_bytes:
        texels.append(options.max_gpu_bytes[0] / gpu_bytes_per_texel(options))
    if options.texture_size and min(texels) == texels[0]:
        return options.texture_size
    return int(max(2 ** math.floor(math.log2(min(texels)) / 2), MIN_TEXTURE_SIZE))
