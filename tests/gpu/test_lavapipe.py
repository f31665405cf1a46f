"""A program reads the same uniforms, however they are declared for lavapipe."""

import numpy as np
import pytest
import wgpu

from polykiln.gpu.context import shared_gpu
from polykiln.gpu.programs import Program, program_of
from polykiln.gpu.structs import Struct

FLAT = Struct("Flat", count="u32", shift="vec2u")
MIXED = Struct("Mixed", rows=("vec4u", 2), rows_used="u32")
PROBE = """
var<uniform> flat: Flat;
var<uniform> mixed: Mixed;
var<uniform> lone: u32;
var<uniform> table: array<vec4u, 2>;
var<storage, read_write> found: array<vec4u>;

// Its parameter hides a uniform.
fn shifted(flat: Flat) -> u32 {
    return flat.count + flat.shift.y;
}

// And so does this one, in the field that is not copied.
fn first_row(mixed: Mixed) -> u32 {
    return mixed.rows[0].x;
}

@workgroup_size(4) @compute
fn probe(@builtin(global_invocation_id) at: vec3u) {
    if at.x < mixed.rows_used {
        let sums = shifted(flat) + 1000u * shifted(Flat(at.x, vec2u(1u)));
        let hidden = first_row(Mixed(array(vec4u(100u), vec4u()), 1u)) - 100u;
        found[at.x] = vec4u(sums, mixed.rows[at.x].y, lone + hidden, table[at.x].w);
    }
}
"""


def test_numbers_structs_and_arrays_arrive_and_follow_their_buffers(tmp_path):
    gpu, rows = shared_gpu(), np.arange(8, dtype=np.uint32).reshape(2, 4)
    (tmp_path / "probe.wgsl").write_text(PROBE)
    program = program_of(gpu, FLAT, MIXED, tmp_path / "probe.wgsl")
    given = {"flat": FLAT.one(count=30, shift=(1, 2)), "mixed": MIXED.one(rows=rows, rows_used=2), "table": 10 * rows}
    buffers = {name: gpu.buffer("probe", content, "UNIFORM") for name, content in (given | {"lone": 4}).items()}
    bound = program.bind(**buffers, found=(found := gpu.buffer("probe", 48)))
    for lone in (7, 8):
        gpu.write(buffers["lone"], np.uint32([lone]))
        with gpu.computing() as work:
            program.dispatch(work, "probe", bound, 1)
        assert gpu.read(found, np.uint32, 12).tolist() == [1032, 1, lone, 30, 2032, 5, lone, 70, 0, 0, 0, 0]


def test_what_a_gpu_would_refuse_as_a_uniform_is_refused():
    gpu, refusal = shared_gpu(), (wgpu.GPUValidationError, AssertionError)
    with pytest.raises(refusal, match="stride"):
        Program(gpu, "struct Tight { rows: array<u32, 4>, count: u32 }\nvar<uniform> tight: Tight;", draws=False)
    program = Program(gpu, "var<uniform> lone: u32;", draws=False)
    program.bind(lone=gpu.buffer("probe", 64 << 10, "UNIFORM"))
    for buffer in (gpu.buffer("probe", 4), gpu.buffer("probe", 65 << 10, "UNIFORM")):
        with pytest.raises(refusal):
            program.bind(lone=buffer)
