import subprocess
import sys

import pytest
from model_files import Gltf, refusal

from polykiln.core.errors import PolykilnError
from polykiln.formats.isolation import isolated

# Leaves a fifth of a CPU second, and so one by the clock, in place of the usual six.
IMPATIENT = "import polykiln.formats.isolation as limits; limits._BASE_SECONDS = 0.2; limits.allow(0); "
FAULTS = {
    "crash": ("import os; os.abort()", "its decoder crashed"),
    "exception": ("1 / 0", "its decoder failed with ZeroDivisionError"),
    "spin": (IMPATIENT + "sum(range(10**12))", "takes too long"),
    "block": (IMPATIENT + "import time; time.sleep(60)", "takes too long"),
}


def run(code):
    return isolated("builtins:exec", code, {}, subject="the model", size=0, reuse=True)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_a_decoder_is_an_error_and_the_next_call_works(fault, capfd):
    code, words = FAULTS[fault]
    with pytest.raises(PolykilnError, match=f"^the model .*{words}"):
        run(code)
    assert run("print('noise')") is None and capfd.readouterr() == ("", "")


def test_a_broken_library_is_not_blamed_on_the_file():
    with pytest.raises(PolykilnError, match=r"does not load \(libgdal.so: not found\). Install") as raised:
        run("raise ImportError('libgdal.so: not found.\\nAnd more advice.')")
    assert "damaged" not in str(raised.value)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_memory_is_limited_by_the_size_of_the_input():
    with pytest.raises(PolykilnError, match="too much memory"):
        run("bytes(2 << 30)")
    assert isolated("builtins:exec", "bytes(2 << 30)", {}, subject="it", size=20 << 20) is None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_large_input_does_not_lift_the_users_own_limit():
    code = """import resource
from polykiln.formats.isolation import isolated
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, resource.getrlimit(resource.RLIMIT_DATA)[1]))
isolated("builtins:exec", "bytes(2 << 30)", {}, subject="it", size=20 << 20)"""
    assert b"too much memory" in subprocess.run([sys.executable, "-c", code], capture_output=True, check=False).stderr


def test_draco_data_that_claims_a_billion_faces_is_refused(tmp_path):
    billion = b"\x80\x94\xeb\xdc\x03"
    file = Gltf()
    view = file.view(b"DRACO\2\2\1\0\0\0" + billion * 2 + bytes(64))
    file.primitive["extensions"] = {"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 0}}}
    assert refusal(tmp_path / "a.glb", file.glb()).startswith("its Draco data")
