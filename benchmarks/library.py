"""A library of 200 assets, 3 of them broken: undisturbed, killed, on a full disk, and on Dask with a killed worker."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import Targets

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from built_assets import blob, save
from libraries import BUILD, dask_cluster, files_in, half_written, has_ended, started, wait_for, workers_of

COUNT = 200
BROKEN = {"assets/set0/empty.ply": b"", "assets/set3/cut.ply": None, "assets/set7/noise.glb": bytes(range(256))}
SOUND = COUNT - len(BROKEN)
FLAGS = "--triangles", 200, "--lods", 2, "--texture-size", 64, "--maps", "normal", "--jobs", 2, "--json"
PATIENCE_SECONDS = 1200


def make_library():
    positions, faces = blob(3)
    for index in range(SOUND):
        folder = Path("assets", f"set{index % 10}")
        folder.mkdir(parents=True, exist_ok=True)
        suffix = ("ply", "obj", "stl", "glb")[index % 4]
        save(folder / f"rock{index // 10}.{suffix}", positions * (1, 1 + index / COUNT, 1), faces)
    for name, content in BROKEN.items():
        Path(name).write_bytes(Path("assets/set0/rock0.ply").read_bytes()[:9000] if content is None else content)


def start(output, *flags, **more):
    return started(
        *BUILD, "assets", "-o", output, *FLAGS, *flags, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **more
    )


def finish(process):
    result = json.loads(process.communicate(timeout=PATIENCE_SECONDS)[0])
    failed = {Path(asset["source"]).as_posix() for asset in result["assets"] if "error" in asset}
    return result | {"status": process.returncode, "named": failed}


def build(output, *flags, **more):
    with start(output, *flags, **more) as process:
        return finish(process)


def models_in(output):
    return {name: Path(output, name).read_bytes() for name in files_in(output, "*.glb")}


def exactly(name, value, wanted):
    targets.at_most(f"{name}, away from {wanted}", abs(value - wanted), 0)


def check_complete(label, result, output):
    exactly(f"{label}: sound assets", result["built"] + result["up_to_date"], SOUND)
    exactly(f"{label}: exit code", result["status"], 1)
    targets.at_most(f"{label}: assets wrongly named or not named", len(result["named"] ^ BROKEN.keys()), 0)
    exactly(f"{label}: models", len(models_in(output)), SOUND)
    if output != "out":
        targets.at_most(f"{label}: models that differ", len(models_in(output).items() ^ models_in("out").items()), 0)
    targets.at_most(f"{label}: partial files", len(list(Path(output).rglob("*.partial"))), 0)


def undisturbed():
    for label, wanted in (("First run", SOUND), ("Rerun", 0)):
        began = time.perf_counter()
        result = build("out")
        print(f"{label}: {time.perf_counter() - began:.1f} s")
        exactly(f"{label}: built", result["built"], wanted)
        check_complete(label, result, "out")


def killed():
    with start("killed") as process:
        wait_for(lambda: len(files_in("killed", "*.glb")) > COUNT // 2 or time.sleep(0.2), PATIENCE_SECONDS)
        workers = workers_of(process.pid)
    time.sleep(2)
    targets.at_least("kill -9: workers before", len(workers), 1)
    targets.at_most("kill -9: workers two seconds later", sum(not has_ended(each) for each in workers), 0)
    targets.at_most("kill -9: half-written files", len(half_written("killed")), 0)
    check_complete("kill -9, rerun", build("killed"), "killed")


def full_disk():
    """A limit on the size of files, which half of the models pass, needs no rights."""
    limit = sorted(map(len, models_in("out").values()))[SOUND // 2]
    result = build("full", in_child=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    targets.at_least("Full disk: assets that could not be written", result["failed"] - len(BROKEN), 1)
    targets.at_most("Full disk: half-written files", len(half_written("full")), 0)
    check_complete("Full disk, rerun", build("full"), "full")


def on_dask():
    Path("dask").mkdir()
    with dask_cluster(Path("dask").absolute()) as (address, _, workers):
        with start("cluster", "--scheduler", address) as process:
            wait_for(lambda: len(files_in("cluster", "*.glb")) > COUNT // 2 or time.sleep(0.2), PATIENCE_SECONDS)
            targets.at_least("Dask: workers that build", sum(bool(workers_of(each.pid)) for each in workers), 2)
            workers[0].kill()
            check_complete("Dask, with a killed worker", finish(process), "cluster")
        exactly("Dask, rerun: built", build("cluster", "--scheduler", address)["built"], 0)


targets = Targets()
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    make_library()
    for scenario in (undisturbed, killed, full_disk, on_dask):
        scenario()
targets.finish()
