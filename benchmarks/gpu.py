"""The 14M-triangle dragon to 4 levels, 4096 maps and 256 occlusion rays a texel. The target is for an H100."""

import argparse
import json
import tempfile
from pathlib import Path

from harness import Targets, build, median_run, source_of, stage_seconds

FLAGS = "--lods", 4, "--texture-size", 4096, "--maps", "normal,occlusion", "--occlusion-rays", 256, "--device", "gpu"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, help="dragon_14m.ply, on a machine without the shared checks")
    source, targets = parser.parse_args().source or source_of("dragon_14m"), Targets()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        timed = median_run([build(source, folder, *FLAGS, "--no-cache") for _ in range(3)])
        device = json.loads((folder / f"{source.stem}.report.json").read_text())["atlases"][0]["device"]
        print(f"{device}: {timed.peak_gb:.1f} GB; {stage_seconds(folder, source.stem)}")
    targets.at_most("seconds", timed.seconds, 12)
    targets.finish()


if __name__ == "__main__":
    main()
