"""A recipe's maps, which tile."""

from polykiln.core.progress import Progress, unreported
from polykiln.pipeline.synth.noise.images import read_planes
from polykiln.synth.texture.baking import NoiseMaps, baked_maps
from polykiln.synth.texture.layers import NoiseTexture
from polykiln.synth.texture.lowering import lowered


def noise_maps(texture: NoiseTexture, size: int, progress: Progress = unreported) -> NoiseMaps:
    """Of `size` texels a side. The normals are true for the texture's own size and relief."""
    words, planes = lowered(texture)
    return baked_maps(words, read_planes(planes, size), size, texture.relief / texture.size, progress)
