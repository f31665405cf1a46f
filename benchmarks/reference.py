"""The reference job on the four clean inputs, beside Blender and the open chain: time, memory and quality."""

import argparse
import statistics
import tempfile
from pathlib import Path

from harness import (
    CLEAN_INPUTS,
    Targets,
    build,
    judge,
    median_run,
    peer,
    print_row,
    reference_flags,
    source_of,
    stage_seconds,
)

SCORES = ("vertices", "normal_deg", "silhouette_pct", "dist_mean", "dist_max", "colour_err", "uv_used_pct")
MEAN_RATIO_TARGETS = {"dist_mean": 0.75, "silhouette_pct": 0.9, "normal_deg": 0.9, "dist_max": 1.0}
CEILINGS = {"uv_overlap_pct": 0.05, "backface_pct": 0.05, "uv_crowded_pct": 1, "triangles": 10_000}


def measure(name, folder, repeats):
    """Each tool's time, memory and scores. The two that are raced take turns, so that drift affects both."""
    source, flags = source_of(name), reference_flags("normal,color" if name == "head_painted" else "normal")
    results = {"polykiln": folder / f"{name}.glb", "open chain": folder / "chain.glb", "Blender": folder / "peer.glb"}
    build(source, folder, *flags, "--no-cache")  # compiles the kernels if need be
    pairs = [
        (build(source, folder, *flags, "--no-cache"), peer(source, results["open chain"], "--open-chain"))
        for _ in range(repeats)
    ]
    runs = *map(median_run, zip(*pairs, strict=True)), peer(source, results["Blender"])
    measured = {}
    for (tool, result), timed in zip(results.items(), runs, strict=True):
        measured[tool] = scores = {"seconds": timed.seconds, "peak_gb": timed.peak_gb} | judge(source, result)
        print_row(name, tool, *(scores[key] or "" for key in ("seconds", "peak_gb", *SCORES)))
    return measured


def check(measured):
    targets = Targets()

    def over_better_peer(name, score):
        tools = measured[name]
        return tools["polykiln"][score] / min(tools["open chain"][score], tools["Blender"][score])

    for score, limit in MEAN_RATIO_TARGETS.items():
        ratios = [over_better_peer(name, score) for name in measured]
        targets.at_most(f"{score} over the better peer's, geometric mean", statistics.geometric_mean(ratios), limit)
        if score != "dist_max":
            targets.at_most(f"{score} over the better peer's, worst input", max(ratios), 1.05)
    ours = [tools["polykiln"] for tools in measured.values()]
    for score, limit in CEILINGS.items():
        targets.at_most(f"{score}, worst input", max(scores[score] for scores in ours), limit)
    targets.at_least("triangles, fewest", min(scores["triangles"] for scores in ours), 9900)
    gains = [
        tools["polykiln"]["uv_used_pct"] - max(tools["open chain"]["uv_used_pct"], tools["Blender"]["uv_used_pct"])
        for tools in measured.values()
    ]
    targets.at_least("uv_used_pct above the better peer's, mean", statistics.mean(gains), 5)
    targets.at_most("vertices over the better peer's", max(over_better_peer(n, "vertices") for n in measured), 1.05)
    if "head_painted" in measured:
        targets.at_most("colour_err over the better peer's", over_better_peer("head_painted", "colour_err"), 1.1)
    if dragon := measured.get("dragon"):
        own, chain = dragon["polykiln"], dragon["open chain"]
        targets.at_least("dragon: times faster than the open chain", chain["seconds"] / own["seconds"], 3)
        targets.at_most("dragon: memory over the open chain's", own["peak_gb"] / chain["peak_gb"], 1)
    targets.finish()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="*", default=CLEAN_INPUTS)
    parser.add_argument("--repeats", type=int, default=3, help="the median run counts")
    arguments = parser.parse_args()
    print_row("input", "tool", "seconds", "peak_gb", *SCORES)
    with tempfile.TemporaryDirectory() as temporary:
        measured = {name: measure(name, Path(temporary), arguments.repeats) for name in arguments.inputs}
        for name in measured:
            print(f"{name}: {stage_seconds(Path(temporary), name)}")
    check(measured)


if __name__ == "__main__":
    main()
