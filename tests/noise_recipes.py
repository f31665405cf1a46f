"""Noise recipes, by hand and at random."""

import numpy as np
from hypothesis import strategies as st

from polykiln.synth.texture.evaluating import evaluate
from polykiln.synth.texture.layers import BLENDS, PATTERNS, Layer, NoiseTexture, Paint, Warp
from polykiln.synth.texture.lowering import noise_words

RISING = Paint(((0.0, (0.0,)), (1.0, (1.0,))))
HEIGHT = 3


def texture_of(*layers, **keys):
    return NoiseTexture(name="test", layers=layers, **keys)


def values_of(uv, width=0.0, **keys):
    """Of one layer."""
    return evaluate(noise_words(texture_of(Layer(**{"height": RISING} | keys))), np.array(uv, float), width)[HEIGHT]


def grid(size):
    return np.reshape(np.meshgrid(*[(np.arange(size) + 0.5) / size] * 2), (2, -1))


_SHARE = st.integers(0, 20).map(lambda count: count / 20)
_CELLS = st.tuples(st.integers(1, 24), st.integers(1, 24))


def _ramps(channels):
    stops = st.lists(st.tuples(_SHARE, st.tuples(*[_SHARE] * channels)), min_size=2, max_size=4)
    return stops.map(lambda each: tuple(sorted(each)))


def _paints(channels):
    return st.builds(Paint, _ramps(channels), st.sampled_from(BLENDS))


@st.composite
def textures(draw):
    layers = []
    for _ in range(draw(st.integers(1, 5))):
        names = st.sampled_from([None, *(layer.name for layer in layers if layer.name)])
        source, mask = draw(names), draw(names)
        layer = st.builds(
            Layer,
            pattern=st.none() if source else st.sampled_from(PATTERNS),
            source=st.just(source),
            cells=_CELLS,
            octaves=st.integers(1, 5),
            gain=_SHARE,
            jitter=_SHARE,
            warp=st.none() | st.builds(Warp, st.tuples(*[_SHARE.map(lambda s: s / 5)] * 2), _CELLS, st.integers(1, 3)),
            levels=st.just((0.0, 1.0)) | st.tuples(_SHARE, _SHARE),
            mask=st.just(mask),
            inverts_mask=st.booleans() if mask else st.just(False),
            opacity=st.none() | _ramps(1),
            name=st.sampled_from([None, "a", "b", "c", "d"]),
            name_blend=st.sampled_from(BLENDS),
            color=_paints(3),
            height=_paints(1),
            roughness=st.none() | _paints(1),
        )
        layers.append(draw(layer))
    return texture_of(*layers, seed=draw(st.integers(0, 2**32 - 1)))
