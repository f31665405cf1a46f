import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from libraries import (
    BUILD,
    QUICK,
    balls,
    batch,
    dask_cluster,
    files_in,
    half_written,
    has_ended,
    started,
    wait_for,
    workers_of,
    write,
)

from polykiln.pipeline.library import processes
from polykiln.pipeline.output import clear_partials

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(sys.platform == "win32", reason="these use POSIX signals and limits"),
]

NAMES = [f"assets/{index:02}.ply" for index in range(16)]
# A worker that dies on one asset every time, and on another once.
FRAGILE_WORKER = """
import os, pathlib, signal
from polykiln.pipeline.library import worker
answer = worker._answer
def fragile(task):
    if task.source.stem == "crash":
        os.kill(os.getpid(), signal.SIGSEGV)
    if task.source.stem == "hungry" and not os.path.exists("killed"):
        pathlib.Path("killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return answer(task)
worker._answer = fragile
worker.serve()
"""


def test_a_batch_outlives_its_workers(capsys, monkeypatch, tmp_path):
    balls("assets/crash.ply", "assets/hungry.ply", "assets/sound.ply")
    write({"fragile.py": FRAGILE_WORKER})
    start = processes.start_worker
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(processes, "start_worker", lambda _: start("fragile"))
    crashed, *_ = batch(capsys, status=1)["assets"]
    assert crashed["error"].startswith("assets/crash.ply: its worker crashed with SIGSEGV")
    assert (files_in(pattern="*.glb"), Path("killed").exists()) == (["hungry.glb", "sound.glb"], True)


@pytest.mark.parametrize("sent", ["SIGKILL", "SIGINT"])
def test_a_killed_batch_leaves_no_worker_and_its_rerun_completes(capsys, kept_workers, sent):
    balls(*NAMES)
    with started(*BUILD, "assets", "-o", "out", "--jobs", 2, *QUICK, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(files_in(pattern="*.glb")) >= 2)
        workers = workers_of(process.pid)
        process.send_signal(signal.Signals[sent])
        assert process.wait() == {"SIGKILL": -9, "SIGINT": 130}[sent]
    assert len(workers) == 2
    wait_for(lambda: all(map(has_ended, workers)), seconds=20)
    assert half_written() == []
    write({"out/.0123456789abcdef.partial": "half", "out/.mine.partial": "mine"})
    os.utime("out/.0123456789abcdef.partial", (0, 0))
    result = batch(capsys)
    assert result["built"] and result["up_to_date"] and result["built"] + result["up_to_date"] == len(NAMES)
    assert [path.name for path in Path("out").rglob("*.partial")] == [".mine.partial"]


def test_a_file_that_is_being_written_is_not_cleared():
    partial = Path(".0123456789abcdef.partial")
    partial.write_text("half")
    writer = threading.Timer(0.5, partial.write_text, ["more than half"])
    writer.start()
    clear_partials([Path()])
    writer.join()
    assert partial.stat().st_size == 14
    os.utime(partial, (0, 0))
    clear_partials([Path()])
    assert not partial.exists()


def test_a_full_disk_keeps_the_last_outputs_whole(capsys, kept_workers):
    import resource

    balls(*NAMES[:2])
    batch(capsys)
    before = {name: Path("out", name).read_bytes() for name in files_in()}
    balls(*NAMES[:3][::-1])
    full = subprocess.run(
        [*BUILD, "assets", "-o", "out", *QUICK, "--unlit", "--prune", "--json"],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert full.returncode == 1
    assert all("cannot write there" in asset["error"] for asset in json.loads(full.stdout)["assets"])
    assert {name: Path("out", name).read_bytes() for name in files_in()} == before
    assert batch(capsys, "--unlit")["built"] == 3


def test_a_batch_on_dask_outlives_a_killed_worker(capsys, tmp_path):
    pytest.importorskip("distributed")
    balls(*NAMES)
    write({"assets/broken.ply": "?"})
    (tmp_path / "dask").mkdir()
    with dask_cluster(tmp_path / "dask") as (address, _, workers):
        words = "assets", "-o", "out", *QUICK, "--scheduler", address, "--json"
        with started(*BUILD, *words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            wait_for(lambda: all(workers_of(each.pid) for each in workers))
            (child,) = workers_of(workers[0].pid)
            workers[0].kill()
            result = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, result["built"], result["failed"]) == (1, len(NAMES), 1)
    wait_for(lambda: has_ended(child), seconds=20)
    assert half_written() == []
    assert batch(capsys, status=1)["up_to_date"] == len(NAMES)
