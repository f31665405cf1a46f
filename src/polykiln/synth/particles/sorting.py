"""Prefix sums and a stable radix sort on the GPU. No workgroup waits for another, and none uses subgroups."""

import numpy as np

from polykiln.gpu.context import Gpu
from polykiln.gpu.passes import ComputePass
from polykiln.gpu.programs import groups_for, program_of
from polykiln.synth.particles.layouts import GROUP_SIZE, SHADERS

_SUMMED_BLOCK, _SORTED_BLOCK = 8 * GROUP_SIZE, 4 * GROUP_SIZE
_DIGIT_BITS = 8


class Sums:
    """From `tallies` to `starts`: the sum of all tallies before each. One more start holds the sum of them all."""

    def __init__(self, gpu: Gpu, count: int) -> None:
        self._groups = groups_for(count + 1, _SUMMED_BLOCK)
        self.tallies, self.starts = (gpu.buffer("particles", 4 * _SUMMED_BLOCK * self._groups) for _ in range(2))
        self._program = program_of(gpu, {"GROUP_SIZE": GROUP_SIZE}, SHADERS / "sums.wgsl")
        totals = gpu.buffer("particles", 4 * self._groups)
        self._bound = self._program.bind(tallies=self.tallies, starts=self.starts, totals=totals)

    def run(self, work: ComputePass) -> None:
        if self._groups > 1:
            self._program.dispatch(work, "total_blocks", self._bound, self._groups - 1)
        self._program.dispatch(work, "sum_blocks", self._bound, self._groups)


class Sorter:
    """Orders the first `length` of `items`, each a key and a value, into `ordered`. It overwrites `items`."""

    def __init__(self, gpu: Gpu, capacity: int, key_bits: int = 32) -> None:
        self._groups = groups_for(capacity, _SORTED_BLOCK)
        self.items, spare = (gpu.buffer("particles", 8 * capacity) for _ in range(2))
        self.length = gpu.buffer("particles", np.array([capacity], np.uint32))
        self._sums = Sums(gpu, self._groups << _DIGIT_BITS)
        constants = {"GROUP_SIZE": GROUP_SIZE, "SORTED_BLOCK": _SORTED_BLOCK}
        self._program = program_of(gpu, constants, SHADERS / "sort.wgsl")
        shared = {"item_count": self.length, "tallies": self._sums.tallies, "starts": self._sums.starts}
        self._passes, self.ordered = [], self.items
        for shift in range(0, key_bits, _DIGIT_BITS):
            digit = gpu.buffer("particles", np.array([shift], np.uint32), "UNIFORM")
            self._passes.append(self._program.bind(**shared, digit_shift=digit, given=self.ordered, placed=spare))
            self.ordered, spare = spare, self.ordered

    def run(self, work: ComputePass) -> None:
        for bound in self._passes:
            self._program.dispatch(work, "count_digits", bound, self._groups)
            self._sums.run(work)
            self._program.dispatch(work, "place_by_digit", bound, self._groups)
