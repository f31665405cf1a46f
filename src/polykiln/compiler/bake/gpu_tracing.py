"""The bake's rays on a GPU.

A source too large for one buffer is cut along its Morton curve into pieces, each with its own hierarchy. Rays visit
the pieces in turn and keep their nearest hit, so any size fits WebGPU's least limits.
"""

import struct
from collections.abc import Iterator
from importlib import resources

import numpy as np

from polykiln.compiler.bake.tracing import RAY_COUNT
from polykiln.core.arrays import F32_2D, I32_1D, Array
from polykiln.core.parallel import ranges
from polykiln.geometry.bvh import Bvh, build_bvh
from polykiln.geometry.embree_packets import FacingHits
from polykiln.gpu.pacing import Pace
from polykiln.gpu.process import Gpu
from polykiln.gpu.protocol import LANE_BYTES, SCRATCH_BYTES, WORKGROUP_SIZE, Adapter, Dispatch

_NODE_BYTES, _TRIANGLE_BYTES, _RAY_BYTES = 32, 36, 32
# Boxes are widened by this, in the working frame, so that rounding never hides a triangle.
_BOX_MARGIN = 5e-7
_COUNT_BITS = 3  # as in gpu_traversal.wgsl
_FAN_ROUNDS = 4  # as in gpu_gather.wgsl
_SHADERS = {
    "gpu_first_hits.wgsl": ("clear_hits", "trace_hits"),
    "gpu_gather.wgsl": ("clear_fans", "find_blockers", "find_distances", "average_fans"),
}


def open_gpu(*, allow_software: bool) -> tuple[Gpu, Adapter] | None:
    """With the shaders compiled; None where there is no adapter."""
    gpu = Gpu()
    adapter = gpu.open(allow_software=allow_software)
    if adapter is None:
        return None
    for name, entry_points in _SHADERS.items():
        files = [resources.files("polykiln.compiler.bake") / file for file in ("gpu_traversal.wgsl", name)]
        gpu.compile("".join(file.read_text("utf-8") for file in files), entry_points, buffer_count=3)
    return gpu, adapter


class GpuTracing:
    """Raises `GpuError` when the device fails."""

    warnings: tuple[str, ...] = ()

    def __init__(self, gpu: Gpu, adapter: Adapter, bvh: Bvh) -> None:
        """The first two come from `open_gpu`."""
        self.device = adapter.name
        self._gpu = gpu
        self._pieces = [_upload(gpu, *piece) for piece in pieces_of(bvh, adapter.most_buffer_bytes)]
        self._hit_pace = Pace(LANE_BYTES // _RAY_BYTES)
        self._fan_paces = {distances: Pace(SCRATCH_BYTES // 4) for distances in (False, True)}

    def first_hits(self, rays: F32_2D) -> FacingHits:
        count = len(rays)
        faces, barycentrics = np.empty(count, np.int32), np.empty((count, 2), np.float32)
        hits = FacingHits(faces, barycentrics, *np.empty((2, count), np.float32))
        for rows in _batches(rays, 1, self._hit_pace):
            size = rows.stop - rows.start
            dispatches = self._tracing("clear_hits", "trace_hits", size)
            seconds = self._gpu.run(dispatches, struct.pack("I", size), rays[rows], [found[rows] for found in hits])
            self._hit_pace.note(size, seconds)
        return hits

    def gather(self, probes: F32_2D, *, distances: bool) -> F32_2D:
        means = np.empty((len(probes), 4), np.float32)
        rays_each, pace = int(probes[:, RAY_COUNT].max(initial=1)), self._fan_paces[distances]
        trace = "find_distances" if distances else "find_blockers"
        for rows in _batches(probes, rays_each, pace):
            size = rows.stop - rows.start
            workgroups = -(-size * rays_each // (WORKGROUP_SIZE * _FAN_ROUNDS))
            dispatches = self._tracing("clear_fans", trace, workgroups * WORKGROUP_SIZE)
            dispatches.append(Dispatch("average_fans", size, self._pieces[0]))
            parameters = struct.pack("3I", size, rays_each, distances)
            seconds = self._gpu.run(dispatches, parameters, probes[rows], [means[rows]])
            pace.note(int(probes[rows, RAY_COUNT].sum()), seconds)
        return means

    def _tracing(self, clear: str, trace: str, invocations: int) -> list[Dispatch]:
        tracing = [Dispatch(trace, invocations, piece) for piece in self._pieces]
        return [Dispatch(clear, invocations, self._pieces[0]), *tracing]


def pieces_of(bvh: Bvh, most_bytes: int) -> Iterator[tuple[Bvh, I32_1D]]:
    """Hierarchies whose arrays each fit in `most_bytes`, with the source's face for each place in their order."""
    if max(bvh.boxes.nbytes + _NODE_BYTES, len(bvh.order) * _TRIANGLE_BYTES) <= most_bytes:
        yield bvh, bvh.order
        return
    # A hierarchy has fewer than two nodes to a face.
    for start, stop in ranges(len(bvh.order), most_bytes // (2 * _NODE_BYTES)):
        faces = bvh.order[start:stop]
        piece = build_bvh(bvh.positions, bvh.faces.take(faces, axis=0))
        yield piece, faces.take(piece.order)


def _upload(gpu: Gpu, bvh: Bvh, faces: I32_1D) -> tuple[int, ...]:
    def triangles(rows: slice) -> Array:
        return bvh.positions.take(bvh.faces.take(bvh.order[rows], axis=0), axis=0)

    return (
        gpu.upload(len(bvh.links) + 1, _NODE_BYTES, lambda rows: _nodes(bvh, rows)),
        gpu.upload(len(faces), _TRIANGLE_BYTES, triangles),
        gpu.upload(len(faces), faces.itemsize, faces.__getitem__),
    )


def _nodes(bvh: Bvh, rows: slice) -> Array:
    """As the shader reads them. The root comes twice, so that each pair of siblings lies in one cache line."""
    nodes = bvh.links.take(np.arange(rows.start - 1, rows.stop - 1), axis=0, mode="clip")
    first, count = nodes[:, 3], nodes[:, 7]
    first[:] = np.where(count, first, (first + 1) >> 1) << _COUNT_BITS | count
    columns = nodes.view(np.float32).T
    for low, high in zip(columns[:3], columns[4:7], strict=True):
        low[:], high[:] = (low + high) / 2, (high - low) / 2 + _BOX_MARGIN
    return nodes


def _batches(rows: Array, rays_each: int, pace: Pace) -> Iterator[slice]:
    """Each is sized when it is asked for, by how long those before it took."""
    start = 0
    while start < len(rows):
        size = min(max(pace.size // rays_each, 1), LANE_BYTES // rows[0].nbytes, len(rows) - start)
        yield slice(start, start + size)
        start += size
