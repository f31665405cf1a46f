"""Small libraries, and batches in processes that a test can kill."""

import contextlib
import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
from built_assets import blob, save

from polykiln.cli.main import run

QUICK = ["--triangles", "60", "--lods", "1", "--texture-size", "32", "--maps", "normal", "--no-cache"]
BUILD = [sys.executable, "-m", "polykiln", "build"]


def write(files):
    """Each name takes its text, or with None a ball that differs from the others."""
    for index, (name, text) in enumerate(files.items()):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            positions, faces = blob(1)
            save(name, positions * (1 + index), faces)
        else:
            Path(name).write_text(text)


def balls(*names):
    write(dict.fromkeys(names))


def batch(capsys, *words, status=0, sources=("assets",), output="out"):
    assert run(["build", *sources, "-o", output, "--jobs", "1", *QUICK, *words, "--json"]) == status
    return json.loads(capsys.readouterr().out)


def files_in(folder="out", pattern="*"):
    found = (path.relative_to(folder) for path in Path(folder).rglob(pattern) if path.is_file())
    return sorted(path.as_posix() for path in found if path.parts[0] != ".polykiln")


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def workers_of(pid):
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            found += [child] * (child.cmdline()[-1:] == ["polykiln.pipeline.library.worker"])
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def half_written(folder="out"):
    def is_whole(path):
        data = path.read_bytes()
        return int.from_bytes(data[8:12], "little") == len(data) > 0 if path.suffix == ".glb" else data.endswith(b"}\n")

    return [path for path in Path(folder).rglob("*") if path.suffix in (".glb", ".json") and not is_whole(path)]


@contextlib.contextmanager
def started(*command, in_child=lambda: None, **more):
    def prepare():
        # A shell starts its background jobs deaf to Ctrl-C, and their children would be too.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        in_child()

    with subprocess.Popen(list(map(str, command)), preexec_fn=prepare, **more) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def dask_cluster(folder, memory_limits=("2GB", "2GB")):
    """On loopback. Gives its address, its scheduler and its workers, which no nanny restarts."""
    dask, contact = [sys.executable, "-m", "dask"], folder / "scheduler.json"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:

        def start(*words):
            return stack.enter_context(started(*dask, *words, *local, stderr=subprocess.DEVNULL, cwd=folder))

        scheduler = start("scheduler", "--port", 0, "--scheduler-file", contact)
        address = wait_for(lambda: contact.exists() and re.search(r"tcp://127\.0\.0\.1:\d+", contact.read_text()))[0]
        flags = "--no-nanny", "--nthreads", 1, "--local-directory", folder, "--memory-limit"
        workers = [start("worker", address, *flags, limit) for limit in memory_limits]
        yield address, scheduler, workers
