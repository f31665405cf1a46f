"""Error in motion at 2,000 triangles beside Blender's Decimate, and what a rig adds to a build's time."""

import sys
import tempfile
from pathlib import Path

from harness import POLYKILN, Targets, build, median_run, peers_python, print_row, run
from make_characters import CHARACTERS

TRIANGLES, REPEATS = 2_000, 3


def in_motion(source, result):
    """Triangles, then the mean and the worst error in 1/10,000 of the diagonal."""
    compared = run(*POLYKILN, "compare", source, result, "--json").json
    if any("B lacks" in warning for warning in compared["warnings"]):
        sys.exit(f"{result} has lost a clip or a morph target.")
    return compared["triangles"][1], *(
        1e4 * compared["motion"][name] / compared["diagonal"] for name in ("mean", "max")
    )


def main(folder):
    targets, here = Targets(), Path(__file__).parent
    sources = map(Path, run(sys.executable, here / "make_characters.py", folder).output.splitlines())
    print_row("character", "triangles", "mean", "worst", "Blender's triangles", "mean", "worst", "seconds", "static")
    for name, source in zip(CHARACTERS, sources, strict=True):
        build(source, folder / "ours", "--triangles", TRIANGLES, "--lods", 1, "--maps", "normal", "--no-cache")
        peers_python(here / "blender_decimate.py", source, folder / "blender.glb", TRIANGLES)
        ours, theirs = in_motion(source, folder / "ours" / source.name), in_motion(source, folder / "blender.glb")
        turns = [
            [build(source, folder / "timed", "--no-cache", *flags) for flags in ((), ["--static"])]
            for _ in range(REPEATS)
        ]
        rigged, static = (median_run(runs).seconds for runs in zip(*turns, strict=True))
        print_row(name, *ours, *theirs, rigged, static)
        targets.at_most(f"{name}: mean error over Blender's", ours[1] / theirs[1], 0.8)
        targets.at_most(f"{name}: worst error over Blender's", ours[2] / theirs[2], 1)
        targets.at_most(f"{name}: time over a static build's", rigged / static, 1.5)
    targets.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
