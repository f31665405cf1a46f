"""Large sources: the 14M-triangle dragon beside the open chain, and a 60M-triangle scan with eight 8K textures."""

import argparse
import sys
import tempfile
from pathlib import Path

from harness import Targets, build, median_run, peer, reference_flags, run, source_of, stage_seconds


def sculpt(folder, targets):
    def timed(name):
        return median_run([build(source_of(name), folder, *reference_flags(), "--no-cache") for _ in range(3)])

    small, large = timed("dragon"), timed("dragon_14m")
    chain = peer(source_of("dragon_14m"), folder / "chain.glb", "--open-chain")
    print(f"polykiln {large.seconds:.1f} s ({stage_seconds(folder, 'dragon_14m')})")
    print(f"open chain {chain.seconds:.1f} s, {chain.peak_gb:.1f} GB")
    targets.at_least("14M: times faster than the open chain", chain.seconds / large.seconds, 4)
    targets.at_most("14M: peak GB", large.peak_gb, 2.5)
    targets.at_most("14M: time over the dragon's", large.seconds / small.seconds, 16)
    wide = build(source_of("dragon_14m"), folder, "--texture-size", 8192, "--maps", "normal", "--no-cache")
    print(f"4 levels with an 8192 normal map: {wide.seconds:.1f} s, {wide.peak_gb:.1f} GB")


def scan(folder, targets):
    run(sys.executable, Path(__file__).with_name("make_scan.py"), folder / "scan.ply", 60_000_000)
    flags = "--triangles", 100_000, "--atlases", 4, "--texture-size", 4096, "--no-cache"
    timed = build(folder / "scan.ply", folder, *flags)
    print(f"60M: {timed.seconds:.0f} s ({stage_seconds(folder, 'scan')})")
    targets.at_most("60M: peak GB", timed.peak_gb, 12)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=("sculpt", "scan"))
    targets = Targets()
    with tempfile.TemporaryDirectory() as temporary:
        {"sculpt": sculpt, "scan": scan}[parser.parse_args().case](Path(temporary), targets)
    targets.finish()


if __name__ == "__main__":
    main()
