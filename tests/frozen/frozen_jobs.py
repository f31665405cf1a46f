"""The commands that turn `sources/` into one file of every format that polykiln writes.

`stored/` holds what release 0.1 wrote, and is never written again. For a new format or version, add a source and a
job, run `python tests/frozen/frozen_jobs.py NAME`, and keep those of the files that hold the new format.
"""

import contextlib
import io
import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from polykiln.cli.main import run

FROZEN = Path(__file__).parent
_SMALL = "--preset small.preset.toml"
# A job may read what an earlier one wrote.
JOBS = {
    "build": "build ball.toml",
    "page": f"build cage.obj -o out/page {_SMALL} --as subdiv --report",
    "rig": f"build fine_arm.glb --rig arm.glb -o out/rig {_SMALL} --maps none",
    "stream": "build ball.sdf.toml -o out/stream --as stream --maps color --texture-size 128 --no-cache",
    "library": "build library -o out/library --jobs 1",
    "bake": "bake out/lods/ball.glb out/lods/ball.glb -o out/bake --texture-size 32 --maps normal,height --device cpu",
    "ptex": "bake ball.sdf.toml cage.obj -o out/ptex --ptex --texture-size 32 --maps height,color --device cpu",
    "convert": "convert herd.toml out/herd/herd.glb --vertex-animation",
    "compare": "compare arm.glb out/rig/fine_arm.glb",
    "doctor": "doctor out/displaced/ball.glb --source arm.glb",
    "plant": "synth plant sapling.plant.toml -o out/plant",
    "noise": "synth noise tiles.noise.toml -o out/noise",
    "wang": "synth wang tiles.wang.toml -o out/wang",
    "flow": "synth flow brook.flow.toml -o out/flow",
    "ocean": "synth ocean bay.ocean.toml -o out/ocean",
    "smoke": "synth smoke wisp.smoke.toml -o out/smoke",
    "sky": "synth sky dusk.sky.toml -o out/sky",
    "terrain": "terrain hill.terrain.toml -o out/terrain",
    "render": "render out/stream/ball.pkstream -o out/render/ball.png --size 32x32 --mode mask",
}


def printed_by(line):
    """The JSON of a command that must not be refused. The doctor's status is 1 for a finding."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = run([*shlex.split(line), "--json"])
    assert status == 0 or (status == 1 and line.startswith("doctor")), f"polykiln {line}: {printed.getvalue()}"
    return json.loads(printed.getvalue())


def run_jobs(folder):
    """Returns what each printed."""
    shutil.copytree(FROZEN / "sources", folder, dirs_exist_ok=True)
    with contextlib.chdir(folder):
        return {name: printed_by(line) for name, line in JOBS.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run_jobs(scratch)
        for each in sys.argv[1:]:
            shutil.copytree(Path(scratch, "out", each), FROZEN / "stored" / each)
