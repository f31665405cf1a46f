"""Vertex-animation textures and their description, as docs/instance-export.md states them."""

import json
import math
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, Array
from polykiln.core.errors import PolykilnError
from polykiln.formats.images import encode_image

VERSION = 1
FRAMES_PER_SECOND = 30
# WebGPU and Metal promise 8,192 on a side. Half the width keeps the offsets within 400 MB.
MOST_WIDTH, MOST_HEIGHT = 4096, 8192


class Frame(NamedTuple):
    """A row for each vertex."""

    positions: F32_2D
    normals: F32_2D
    tangents: F32_2D | None


class Layout:
    """A column for each vertex and a row for each frame. Vertices past the width go in further bands of all frames."""

    def __init__(self, vertex_count: int, durations: Sequence[float]) -> None:
        # A clip that is one pose gets a length, so that a shader may divide by it.
        self.durations = [each or 1 / FRAMES_PER_SECOND for each in durations]
        self.frame_counts = [max(math.ceil(each * FRAMES_PER_SECOND - 1e-3), 1) + 1 for each in self.durations]
        self.vertex_count, self.frame_count = vertex_count, sum(self.frame_counts)
        self.bands = math.ceil(vertex_count / MOST_WIDTH)
        self.width, self.height = math.ceil(vertex_count / self.bands), self.bands * self.frame_count
        if self.height > MOST_HEIGHT:
            raise PolykilnError(
                f"{vertex_count:,} vertices in {self.frame_count:,} frames would take {self.height:,} rows of texels, "
                f"past the limit of {MOST_HEIGHT:,}. Build it with fewer triangles, or give a crowd fewer clips."
            )

    def seconds_of(self, clip: int) -> F64_1D:
        return np.linspace(0, self.durations[clip], self.frame_counts[clip])

    def lookup_uvs(self) -> F32_2D:
        bands, columns = np.divmod(np.arange(self.vertex_count), self.width)
        centers = np.column_stack([columns, bands * self.frame_count]) + 0.5
        return np.asarray(centers / [self.width, self.height], np.float32)


def encode_textures(layout: Layout, rest: Frame, frames: Iterable[Frame]) -> dict[str, tuple[bytes, str]]:
    """By what each holds: a file and its suffix. `frames` are those of every clip, in order."""
    shape = layout.bands, layout.frame_count, layout.width, 3
    pixels: dict[str, Array] = {"offsets": np.zeros(shape, np.float32), "normals": np.zeros(shape, np.uint8)}
    if rest.tangents is not None:
        pixels["tangents"] = np.zeros(shape, np.uint8)
    padding = (0, layout.bands * layout.width - layout.vertex_count), (0, 0)
    for number, frame in enumerate(frames):
        for name, image in pixels.items():
            rows = frame.positions - rest.positions if name == "offsets" else _as_bytes(getattr(frame, name))
            image[:, number] = np.pad(rows, padding).reshape(layout.bands, layout.width, 3)
    suffixes = {name: ".exr" if name == "offsets" else ".png" for name in pixels}
    return {
        name: (encode_image(image.reshape(layout.height, layout.width, 3), suffixes[name]), suffixes[name])
        for name, image in pixels.items()
    }


def _as_bytes(directions: F32_2D) -> Array:
    return np.asarray(np.rint(directions[:, :3] * 127.5 + 127.5).clip(0, 255), np.uint8)


def describe(layout: Layout, node: str, uv_set: int, files: dict[str, str], clips: Sequence[str]) -> dict[str, Any]:
    firsts = np.cumsum([0, *layout.frame_counts]).tolist()
    return {
        "node": node,
        "uv_set": uv_set,
        "width": layout.width,
        "height": layout.height,
        **files,
        "clips": [
            {"name": name, "first_frame": first, "frames": count, "seconds": seconds}
            for name, first, count, seconds in zip(clips, firsts, layout.frame_counts, layout.durations, strict=False)
        ],
    }


def description_file(model_name: str, meshes: Sequence[dict[str, Any]]) -> dict[str, bytes]:
    text = json.dumps({"version": VERSION, "meshes": meshes}, indent=2)
    return {f"{PurePath(model_name).stem}.animation.json": f"{text}\n".encode()}
