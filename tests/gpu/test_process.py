import gc
import os
import signal
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest

from polykiln.gpu import process
from polykiln.gpu.process import Gpu
from polykiln.gpu.protocol import LANE_BYTES, Dispatch, GpuError

pytestmark = pytest.mark.long
LOOK_UP = """
@group(0) @binding(0) var<uniform> count: u32;
@group(0) @binding(1) var<storage, read> indices: array<u32>;
@group(0) @binding(2) var<storage, read_write> found: array<u32>;
@group(1) @binding(0) var<storage, read> table: array<u32>;

@compute @workgroup_size(64)
fn look_up(@builtin(global_invocation_id) id: vec3u) {
    let row = id.y * 65536u + id.x;
    if row < count {
        found[row] = table[indices[row]];
    }
}
"""


@pytest.fixture
def opened():
    gpu = Gpu()
    adapter = gpu.open(allow_software=True)
    if adapter is None:
        pytest.skip("there is no GPU, and no software one such as lavapipe")
    yield gpu, adapter
    gpu.close()


def test_threads_get_their_own_answers_from_a_buffer_that_took_several_writes(opened):
    gpu, _ = opened
    table = np.arange(LANE_BYTES // 4 * 2 + 5, dtype=np.uint32) * 3
    gpu.compile(LOOK_UP, ["look_up"], buffer_count=1)
    buffer = gpu.upload(len(table), 4, table.__getitem__)

    def look_up(indices):
        found, count = np.empty_like(indices), len(indices)
        gpu.run([Dispatch("look_up", count, (buffer,))], struct.pack("I", count), indices, [found])
        return found

    counts = [1, 63, 64, 65, *range(1000, 1040), 65_536, 65_537, LANE_BYTES // 4]
    asked = [np.linspace(len(table) - 1, 0, count).astype(np.uint32) for count in counts]
    with ThreadPoolExecutor(12) as threads:
        for indices, found in zip(asked, threads.map(look_up, asked), strict=True):
            assert np.array_equal(found, indices * 3)


def test_a_buffer_that_cannot_be_had_is_an_error_that_names_its_size(opened):
    gpu, _ = opened
    with pytest.raises(GpuError, match="no room for 1,000,000,000,000 MB"):
        gpu.upload(10**15, 1000, None)


def test_a_crash_fails_every_later_request_at_once(opened):
    gpu, _ = opened
    gpu._worker.kill()
    for _ in range(10):
        with pytest.raises(GpuError, match="lost"):
            gpu.compile(LOOK_UP, ["look_up"], buffer_count=1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_a_hang_is_given_up_on_and_ended(opened, monkeypatch):
    gpu, _ = opened
    monkeypatch.setattr(process, "_PATIENCE_SECONDS", 0.2)
    os.kill(gpu._worker.pid, signal.SIGSTOP)
    with pytest.raises(GpuError, match="stopped answering"):
        gpu.compile(LOOK_UP, ["look_up"], buffer_count=1)
    assert gpu._worker.wait(30) == -signal.SIGKILL


def test_no_request_gets_the_reply_to_an_interrupted_one(opened):
    gpu, _ = opened
    gpu._replies = [Mock(get=Mock(side_effect=[KeyboardInterrupt, "stale"]))] * len(gpu._replies)
    with pytest.raises(KeyboardInterrupt):
        gpu.compile(LOOK_UP, ["look_up"], buffer_count=1)
    with pytest.raises(GpuError, match="interrupted"):
        gpu.compile(LOOK_UP, ["look_up"], buffer_count=1)


def test_the_process_ends_with_its_owner():
    gpu = Gpu()
    worker = gpu._worker
    del gpu
    gc.collect()
    assert worker.wait(30) != 0


def test_the_process_ends_when_its_parent_is_gone():
    gpu = Gpu()
    gpu._worker.stdin.close()
    assert gpu._worker.wait(30) == 0
