import ctypes
import math
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from polykiln.core import machine_code
from polykiln.core.arrays import F32_2D, F64_1D, I64_1D
from polykiln.core.intrinsics import call_native, float_bits
from polykiln.core.kernels import Kernel, inline
from polykiln.core.parallel import Background, parallel_map, run_ranges, using_threads

FACTOR = 2.0


class Table(NamedTuple):
    rows: F32_2D
    offset: float
    negate: bool


@inline
def entry(table, row):
    value = math.atan2(table.rows[row, 0], table.rows[row, 1]) * FACTOR + table.offset
    return -value if table.negate else value


def fill(start: int, stop: int, table: Table, out: F64_1D) -> int:
    for row in range(start, stop):
        out[row] = entry(table, row)
    return stop - start


def test_every_kind_of_argument_arrives():
    rows, out = np.random.default_rng(0).random((10, 2), np.float32), np.zeros(10)
    assert run_ranges(Kernel(fill), 10, Table(rows, 0.5, True), out, grain=4) == [4, 4, 2]
    np.testing.assert_allclose(out, -(np.arctan2(*rows.T) * 2 + 0.5), rtol=1e-6)


@pytest.mark.parametrize("rows", [np.zeros((4, 2)), np.zeros(4, np.float32), np.zeros((4, 4), np.float32)[:, :2]])
def test_a_wrong_array_is_refused(rows):
    with pytest.raises(TypeError, match=r"fill\(table\).rows"):
        Kernel(fill)(0, 1, Table(rows, 0.0, False), np.zeros(4))


def test_the_key_follows_a_constant_behind_a_helper(monkeypatch):
    before = Kernel(fill).key
    assert Kernel(fill).key == before
    monkeypatch.setitem(globals(), "FACTOR", 3.0)
    assert Kernel(fill).key != before


def test_damaged_code_is_compiled_again(monkeypatch, tmp_path):
    monkeypatch.setattr(machine_code, "folder", lambda: tmp_path)
    Kernel(fill).prepare()
    (stored,) = tmp_path.iterdir()
    stored.write_bytes(stored.read_bytes()[:-100])
    assert Kernel(fill)(0, 1, Table(np.ones((1, 2), np.float32), 0.0, False), np.zeros(1)) == 1


def test_stored_code_runs_without_numba(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import math, sys\nfrom polykiln.core.kernels import kernel\n"
        "@kernel\ndef power(x: float) -> float:\n    return math.exp(x) ** 1.5\n"
        "print(round(power(2.0), 3), 'numba' in sys.modules)"
    )
    outputs = [subprocess.run([sys.executable, script], capture_output=True, text=True).stdout for _ in range(2)]
    assert outputs[1].split() == ["20.086", "False"]


def test_intrinsics():
    def use(address: int, out: I64_1D) -> None:
        out[1] = float_bits(1.0)
        call_native(address, 1, 2, out.ctypes.data)

    calls, out = [], np.array([40, 0])
    callback = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3)(lambda *arguments: calls.append(arguments))
    Kernel(use)(ctypes.cast(callback, ctypes.c_void_p).value, out)
    assert out.tolist() == [40, 0x3F800000]
    assert calls == [(1, 2, out.ctypes.data)]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_nested_work_keeps_its_order_and_its_errors(threads):
    with using_threads(threads):
        nested = Background(lambda: parallel_map(lambda i: sum(parallel_map(abs, range(i))), range(6)))
        assert nested.result() == nested.result() == [0, 0, 1, 3, 6, 10]
        with pytest.raises(ZeroDivisionError):
            parallel_map(lambda i: 1 / (i - 3), range(6))
