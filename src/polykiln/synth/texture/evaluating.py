"""Runs a texture's program, each step as a kernel over all the points. `texel.wgsl` is its twin.

One kernel for the whole program would run no faster, and take several times as long to compile.
"""

from collections.abc import Callable

import numpy as np

from polykiln.core.arrays import Array
from polykiln.synth.texture import code
from polykiln.synth.texture.patterns import Octaves, pattern_values
from polykiln.synth.texture.planes import Planes, fill_plane, packed_planes
from polykiln.synth.texture.ramps import INK_ROWS, fill_ink, lay_field, lay_ink


def evaluate(
    words: Array, uv: Array, width: float = 0.0, planes: Planes | None = None, centers: Array | None = None
) -> Array:
    """Rows of linear red, green and blue, height and roughness, for rows of u and v. `width` is a pixel's.

    Images are read at the `centers` of the texels, if those are sampled elsewhere: they are filtered already.
    """
    uv, at = np.ascontiguousarray(uv, np.float64), code.HEADER_WORDS
    machine = _Machine(words, uv, width, planes or packed_planes(), uv if centers is None else centers)
    steps: dict[int, Callable[..., int]] = {
        code.PATTERN: machine.pattern,
        code.RECALL: machine.recall,
        code.RAMP: machine.ramp,
        code.PLANE: machine.plane,
        code.INK: machine.ink,
    }
    while at < len(words):
        head = int(words[at])
        at += steps[head & 15](at, head >> code.COUNT_SHIFT, *(head >> shift & 15 for shift in (4, 8, 12, 16)))
    texels = machine.targets[[code.COLOR, code.COLOR + 1, code.COLOR + 2, code.HEIGHT, code.ROUGHNESS]]
    return texels.clip(0, 1, out=texels)


class _Machine:
    """Each step takes its address, its count and its arguments, and returns its length."""

    def __init__(self, words: Array, uv: Array, width: float, planes: Planes, centers: Array) -> None:
        self._words, self._floats = words, words.view(np.float32)
        self._uv, self._width, self._planes, self._centers = uv, width, planes, centers
        points = uv.shape[1]
        self.targets = np.zeros((code.COLOR + 3, points))
        self.targets[code.COLOR :] = code.BARE_COLOR
        self.targets[code.HEIGHT], self.targets[code.ROUGHNESS] = code.BARE_HEIGHT, code.BARE_ROUGHNESS
        self._field_spreads, self._ink = np.zeros((code.FIELDS, points)), np.empty((INK_ROWS, points))
        self._found = np.empty((2, points))
        self._values, self._spreads = self._found

    def pattern(self, at: int, octaves: int, mask: int, inverts: int, pattern: int, target: int) -> int:
        seed, cells = int(self._words[at + 1]), self._words[at + 2 : at + 4].view(np.int32).tolist()
        words = code.PatternWords(seed, *cells, *self._floats[at + 4 : at + code.PATTERN_WORDS].tolist())
        summed = Octaves(pattern, octaves, bool(self._words[1]), words)
        pattern_values(summed, self._warped(self._uv, words.warp_u, words.warp_v), self._width, self._found)
        if target != code.NOTHING:
            self.targets[target] = 2 * self._values - 1
        self._mask(mask, inverts)
        return code.PATTERN_WORDS

    def recall(self, at: int, _: int, mask: int, inverts: int, field: int, *__: int) -> int:
        self._values[:] = 1 if field == code.NOTHING else self.targets[field]
        self._spreads[:] = 0 if field == code.NOTHING else self._field_spreads[field]
        self._mask(mask, inverts)
        return 1

    def ramp(self, at: int, segments: int, target: int, blend: int, shape: int, *_: int) -> int:
        channels = 3 if target == code.COLOR else 1
        length = 1 + channels + (2 + channels) * segments
        fill_ink(self._floats[at + 1 : at + length], channels, shape, self._values, self._spreads, self._ink)
        self.ink(at, 0, target, blend)
        return length

    def plane(self, at: int, number: int, channel: int, *_: int) -> int:
        places = self._warped(self._centers, *self._floats[at + 3 : at + 5]) * self._words[at + 1 : at + 3, None]
        fill_plane(self._planes, number, places, self._values if channel == code.NOTHING else self._ink[channel])
        return code.PLANE_WORDS

    def ink(self, at: int, _: int, target: int, blend: int, *__: int) -> int:
        opacities = self.targets[code.OPACITY]
        if target < code.FIELDS:
            lay_field(blend, self._ink, opacities, self.targets[target], self._field_spreads[target])
        elif target == code.OPACITY:
            opacities *= self._ink[0]
        else:
            lay_ink(blend, self._ink, opacities, self.targets[target : target + (3 if target == code.COLOR else 1)])
        return 1

    def _warped(self, uv: Array, along_u: float, along_v: float) -> Array:
        if not (along_u or along_v):
            return uv
        return uv + self.targets[code.WARP_U : code.WARP_V + 1] * [[along_u], [along_v]]

    def _mask(self, field: int, inverts: int) -> None:
        mask = 1 if field == code.NOTHING else self.targets[field]
        self.targets[code.OPACITY] = 1 - mask if inverts else mask
