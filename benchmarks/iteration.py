"""What an artist waits for on the dragon: the first run, a cached build, and `--watch`."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from harness import POLYKILN, Targets, build, median_run, reference_flags, run, source_of

RECIPE = 'version = 1\nsource = "dragon.ply"\nlods = 1\nmaps = [{maps}]\n'
SAVES = 3


def compile_seconds(source, folder, warm_seconds):
    environment = os.environ | {"POLYKILN_CACHE_DIR": str(folder / "kernels")}
    first = run(*POLYKILN, "build", source, "-o", folder, *reference_flags(), "--no-cache", env=environment)
    return first.seconds - warm_seconds


def cached_seconds(source, folder):
    flags = *reference_flags(), "--cache-dir", folder / "stages"
    build(source, folder, *flags)
    return median_run([build(source, folder, *flags) for _ in range(3)]).seconds


def watch(source, folder):
    """The stages that a changed bake option runs, and the seconds from a save to the preview and to the asset."""
    sculpt, recipe = Path(shutil.copy(source, folder / "dragon.ply")), folder / "dragon.toml"
    recipe.write_text(RECIPE.format(maps='"normal", "height"'))
    command = [*POLYKILN, "build", recipe, "-o", folder, "--watch", "--json", "--no-cache", "--device", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            reports = map(json.loads, process.stdout)
            next(reports)
            recipe.write_text(RECIPE.format(maps='"normal"'))
            redone = set(next(reports)["seconds"]) - {"total"}
            waits = []
            for save in range(SAVES):
                time.sleep(1)
                sculpt.write_bytes(source.read_bytes().replace(b"element", b"comment save %d\nelement" % save, 1))
                saved = time.perf_counter()
                waits.append({next(reports)["preview"]: time.perf_counter() - saved for _ in range(2)})
        finally:
            process.kill()
    return redone, *(statistics.median(wait[preview] for wait in waits) for preview in (True, False))


def main():
    source, targets = source_of("dragon"), Targets()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        full = median_run([build(source, folder, *reference_flags(), "--no-cache") for _ in range(5)]).seconds
        cached = cached_seconds(source, folder)
        redone, preview, followed = watch(source, folder)
        print(
            f"full {full:.2f} s, cached {cached:.2f} s; after a save: preview {preview:.2f} s, asset {followed:.2f} s"
        )
        targets.at_most("cached time over uncached", cached / full, 0.25)
        targets.at_most("preview's time over the full build's", preview / full, 0.5)
        others = redone - {"bake", "encode", "write"}
        targets.at_most(f"other stages redone for a bake option (ran: {', '.join(sorted(redone))})", len(others), 0)
        targets.at_most("seconds to compile the kernels", compile_seconds(source, folder, full), 45)
    targets.finish()


if __name__ == "__main__":
    main()
