"""What the benchmarks share: the outside checks, timed processes, and targets."""

import argparse
import compileall
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import polykiln

SHARED = Path(os.environ.get("POLYKILN_SHARED", Path(__file__).resolve().parents[2] / "shared"))
CLEAN_INPUTS = ("dragon", "head_painted", "skull", "turbine_blade")
POLYKILN = (sys.executable, "-m", "polykiln")


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_gb: float
    output: str

    @property
    def json(self):
        return json.loads(self.output.strip().splitlines()[-1])


def run(*command, stdin=None, env=None):
    """One whole process. Its peak memory counts from this one's, so keep this one small."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdin=stdin, stdout=output, stderr=errors, env=env)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0), errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read().decode(errors='replace')[-2000:]}")
        return Run(seconds, usage.ru_maxrss * 1024 / 1e9, output.read().decode(errors="replace"))


def median_run(runs):
    return sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]


@functools.cache
def checks():
    """The folder of the judge, the peers and the large inputs, which the first call installs."""
    return Path(run(SHARED / "setup", "peers").output.split()[-1])


def source_of(name):
    sculpt = SHARED / "corpus" / "sculpts" / f"{name}.ply"
    return sculpt if sculpt.exists() else checks() / "inputs" / f"{name}.ply"


def reference_flags(maps="normal"):
    return "--triangles", 10_000, "--lods", 1, "--texture-size", 2048, "--maps", maps, "--device", "cpu"


@functools.cache
def _compile_bytecode():
    """As pip does for any install but an editable one."""
    compileall.compile_dir(Path(polykiln.__file__).parent, quiet=1)


def build(source, folder, *flags):
    _compile_bytecode()
    return run(*POLYKILN, "build", source, "-o", folder, *flags)


def stage_seconds(folder, name):
    seconds = json.loads((folder / f"{name}.report.json").read_text())["seconds"]
    return ", ".join(f"{stage} {value:.2f}" for stage, value in seconds.items())


def peers_python(script, *arguments):
    return run(checks() / "peers" / "bin" / "python", "-B", script, *arguments)


def peer(source, result, *flags):
    return peers_python(SHARED / "peers" / "blender_pipeline.py", source, result, *flags)


def judge(source, result, *flags):
    return run(checks() / "judge" / "bin" / "python", "-B", SHARED / "judge" / "judge.py", source, result, *flags).json


def flight_arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--size", type=int, nargs=2, default=(1920, 1080))
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--pictures", type=Path, help="a folder for the last frames of the first three flights")
    return parser.parse_args()


def print_row(*cells):
    print("|", " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


class Targets:
    """Prints each figure beside its target. `finish` exits with 1 if any was missed."""

    def __init__(self):
        self._missed = 0

    def at_most(self, name, value, limit):
        self._note(name, value, f"at most {limit:.4g}", value <= limit)

    def at_least(self, name, value, limit):
        self._note(name, value, f"at least {limit:.4g}", value >= limit)

    def _note(self, name, value, target, met):
        print(f"{'met   ' if met else 'MISSED'} {name}: {value:.4g} ({target})", flush=True)
        self._missed += not met

    def finish(self):
        sys.exit(1 if self._missed else 0)
