"""Two sculpts and a cage with `--as subdiv`, judged against their sources beside a plain build of each."""

import argparse
import tempfile
from pathlib import Path

from harness import POLYKILN, SHARED, Targets, build, judge, print_row, run, source_of

NAMES = "dragon", "head_painted", "bigguy"
FLAGS = "--device", "cpu", "--no-cache", "--json"
LAST_LEVEL = 3


def measure(name, folder, targets):
    source, truth, as_cage = source_of(name), source_of(name), ()
    if name == "bigguy":
        source, truth = SHARED / "corpus" / "subd" / "cages" / "bigguy.obj", folder / "limit.ply"
        as_cage = "--subdivide", 4
        run(*POLYKILN, "convert", source, truth, *as_cage, "--limit")
    caged = build(source, folder / "subdiv", "--as", "subdiv", *FLAGS)
    plain = build(source, folder / "plain", *as_cage, *FLAGS)
    cage, expanded = caged.json["subdivision"], folder / "expanded.glb"
    run(*POLYKILN, "convert", caged.json["output"], expanded, "--subdivide", 3, "--limit")
    drawn = judge(truth, expanded)
    ours, usual = (
        [judge(truth, each.json["output"], "--lod", level) for level in (0, LAST_LEVEL)] for each in (caged, plain)
    )
    print_row(
        name,
        f"{cage['faces']:,} {cage['method']}",
        f"{cage['table_bytes'] / 1e6:.1f} MB",
        f"{drawn['dist_mean']:.2f} ({usual[0]['dist_mean']:.2f})",
        f"{drawn['normal_deg']:.1f}°",
        *(f"{own['normal_deg']:.1f}° ({other['normal_deg']:.1f}°)" for own, other in zip(ours, usual, strict=True)),
        f"{caged.seconds:.1f} ({plain.seconds:.1f})",
    )
    targets.at_most(f"{name}: distance, over a plain build's", drawn["dist_mean"] / usual[0]["dist_mean"], 0.25)
    targets.at_most(f"{name}: tables in MB", cage["table_bytes"] / 1e6, 8)
    lighting = ours[-1]["normal_deg"] / usual[-1]["normal_deg"]
    targets.at_most(f"{name}: LOD{LAST_LEVEL}'s normal error, over a plain build's", lighting, 1.25)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="Leave the files here.")
    arguments, targets = parser.parse_args(), Targets()
    print_row("", "Faces", "Tables", "Mean distance", "Normal", "LOD0's", f"LOD{LAST_LEVEL}'s", "Seconds")
    with tempfile.TemporaryDirectory() as temporary:
        for name in arguments.names:
            folder = (arguments.keep or Path(temporary)) / name
            folder.mkdir(parents=True, exist_ok=True)
            measure(name, folder, targets)
    targets.finish()


if __name__ == "__main__":
    main()
