"""Runs a line of WGSL on each row of an array."""

from types import SimpleNamespace

import numpy as np

from polykiln.gpu.context import shared_gpu
from polykiln.gpu.programs import groups_for, program_of

_PROBE = """
var<storage, read> rows: array<vec4f>;
var<storage, read> words: array<u32>;
var<storage, read_write> results: array<array<f32, 5>>;
fn noise_word(address: u32) -> u32 { return words[address]; }
@compute @workgroup_size(64)
fn probe(@builtin(global_invocation_id) id: vec3u) {
    let row = rows[id.x];
    BODY
}
"""


def probe(parts, body, rows, words):
    """`body` reads `row` and `words`, and sets `results[id.x]` to five floats."""
    gpu, groups = shared_gpu(), groups_for(len(rows), 64)
    program = program_of(gpu, *parts, SimpleNamespace(wgsl=_PROBE.replace("BODY", body)))
    results = gpu.buffer("results", groups * 64 * 20)
    bound = program.bind(
        rows=gpu.buffer("rows", np.asarray(rows, np.float32)),
        words=gpu.buffer("words", np.asarray(words, np.uint32)),
        results=results,
    )
    encoder = gpu.device.create_command_encoder()
    work = encoder.begin_compute_pass()
    program.dispatch(work, "probe", bound, groups)
    work.end()
    gpu.device.queue.submit([encoder.finish()])
    return gpu.read(results, np.float32, 5 * len(rows)).reshape(-1, 5)
