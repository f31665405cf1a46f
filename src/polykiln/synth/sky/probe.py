"""Reads a sky back from the GPU, by the same functions that draw it. Lengths are in metres."""

import math
from typing import NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.gpu.context import Gpu
from polykiln.gpu.programs import groups_for, program_of
from polykiln.gpu.timers import Commands
from polykiln.synth.sky.atmosphere import Atmosphere, Triple
from polykiln.synth.sky.medium import SHADERS

_BATCH = 1 << 18


class Seen(NamedTuple):
    added: Array  # (..., 3)
    transmittance: Array  # (..., 3)


class Probe:
    def __init__(self, gpu: Gpu, atmosphere: Atmosphere, position: Triple) -> None:
        self._gpu, self._commands = gpu, Commands(gpu)
        self._program = program_of(gpu, {"PI": math.pi}, *atmosphere.parts, SHADERS / "probe.wgsl")
        self._questions, self._answers = gpu.buffer("sky", 16 * _BATCH), gpu.buffer("sky", 32 * _BATCH)
        sampler = gpu.device.create_sampler(mag_filter="linear", min_filter="linear")
        self._bound = self._program.bind(
            **atmosphere.resources, panorama_sampler=sampler, questions=self._questions, answers=self._answers
        )
        if atmosphere.place_eye(position) and atmosphere.tables:
            with self._commands.frame(), self._commands.computing("sky: tables") as work:
                atmosphere.tables.march(work)

    def sky(self, directions: Array) -> Seen:
        """The air and the planet, and the share that is seen of what lies in space."""
        return self._ask("ask_sky", directions, 0.0)

    def haze(self, directions: Array, distances: Array | float) -> Seen:
        return self._ask("ask_haze", directions, distances)

    def transmittance(self, directions: Array, heights: Array | float) -> Array:
        """To space, from heights within the air, for directions above the horizon."""
        return self._ask("ask_transmittance", directions, heights).transmittance

    def _ask(self, entry_point: str, directions: Array, lengths: Array | float) -> Seen:
        shape = np.broadcast_shapes(directions.shape[:-1], np.shape(lengths))
        questions = np.empty((*shape, 4), np.float32)
        questions[..., :3], questions[..., 3] = directions, np.divide(lengths, 1000)
        rows = questions.reshape(-1, 4)
        answers = [self._answered(entry_point, rows[first : first + _BATCH]) for first in range(0, len(rows), _BATCH)]
        pairs = np.concatenate(answers).reshape(*shape, 2, 4)
        return Seen(pairs[..., 0, :3], pairs[..., 1, :3])

    def _answered(self, entry_point: str, questions: Array) -> Array:
        self._gpu.write(self._questions, questions)
        with self._commands.frame(), self._commands.computing("sky: probe") as work:
            self._program.dispatch(work, entry_point, self._bound, groups_for(len(questions), 64))
        return self._gpu.read(self._answers, np.float32, 8 * len(questions))
