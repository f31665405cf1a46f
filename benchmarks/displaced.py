"""The 14M-triangle dragon as a displaced asset: its GPU memory, and its error once expanded, beside the peers'."""

import argparse
import tempfile
from pathlib import Path

from harness import POLYKILN, Targets, build, judge, run, source_of

# The better of the two peers at 10,000 triangles, for each score.
PEERS = {"dist_mean": 3.105, "silhouette_pct": 0.487}


def measure(folder, targets):
    source, expanded = source_of("dragon_14m"), folder / "expanded.glb"
    report = build(source, folder, "--as", "displaced", "--no-cache", "--json").json
    displacement = report["displacement"]
    run(*POLYKILN, "convert", report["output"], expanded, "--subdivide", 3)
    scores = judge(source, expanded)
    print(displacement, scores, sep="\n")
    targets.at_most("base triangles", report["levels"][0]["triangles"], 10_000)
    targets.at_most("GPU MB", (displacement["base_gpu_bytes"] + displacement["map_gpu_bytes"]) / 1e6, 10)
    for name, peer in PEERS.items():
        targets.at_most(name, scores[name], 0.15 * peer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Leave the files here.")
    targets = Targets()
    with tempfile.TemporaryDirectory() as temporary:
        measure(parser.parse_args().keep or Path(temporary), targets)
    targets.finish()


if __name__ == "__main__":
    main()
