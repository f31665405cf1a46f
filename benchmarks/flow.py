"""`polykiln synth flow` on the corpus's water clip, judged by the tests' own measures. `--large` adds a 1080p video."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import POLYKILN, SHARED, Targets, print_row, run

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from flow_oracle import degrees_off, flipbook_frames, gif_frames, gradient_energy, motion_at, octaves, steps, texture

CLIP = SHARED / "corpus/terrain/video/water_3.gif"
BENT = "[[128, 0], [128, 100], [288, 260]]"
EDITS = {
    "as filmed": "",
    "bend": f"bend = {BENT}",
    "edited line": f"[[line]]\nname = 'a'\npoints = [[128, 0], [128, 256]]\n[[line]]\nsource = 'a'\npoints = {BENT}",
    "tiled": "tile = 'both'",
}


def bake(folder, clip, keys, seed=0):
    (folder / "loop.toml").write_text(f"clip = '{clip}'\n{keys}")
    return run(*POLYKILN, "synth", "flow", folder / "loop.toml", "-o", folder / "out", "--seed", seed)


def water(folder, seeds, targets):
    clip = gif_frames(CLIP)
    step, energy, spectrum = np.median(steps(clip)[1:]), gradient_energy(clip).mean(), octaves(clip).mean(axis=0)

    def figures(frames):
        sharpness, fine = gradient_energy(frames) / energy, (octaves(frames) / spectrum)[:, 1:]
        return (
            steps(frames)[0] / step,
            steps(frames)[1:].max() / step,
            sharpness.min(),
            sharpness.max(),
            fine.min(),
            fine.max(),
        )

    print_row("Loop", "Seam", "Largest step", "Least gradient energy", "Most", "Least fine octave", "Most", "Seconds")
    print_row("the clip, repeated", *figures(clip), "")
    for name, keys in EDITS.items():
        rows, turns = [], []
        for seed in range(seeds):
            seconds = bake(folder, CLIP, keys, seed).seconds
            frames = flipbook_frames(folder / "out/loop.flipbook.json")
            rows.append((*figures(frames), seconds))
            if BENT in keys:
                before = sum(motion_at(frames, 128, y, 64) for y in (40, 55, 70))
                after = sum(motion_at(frames, 128 + along, 100 + along, 64) for along in (50, 65, 80, 95))
                turns.append((degrees_off(before, 1j), degrees_off(after, 1 + 1j)))
        low, high = np.min(rows, axis=0), np.max(rows, axis=0)
        print_row(name, high[0], high[1], low[2], high[3], low[4], high[5], low[6])
        targets.at_most(f"{name}: seam, in median steps", high[0], 1)
        targets.at_least(f"{name}: least gradient energy", low[2], 0.9)
        for leg, errors in zip(("before", "after"), np.transpose(turns), strict=False):
            targets.at_most(f"{name}: degrees off the line {leg} the bend", errors.max(), 10)


def write_large(path):
    from polykiln.formats.video import encode_video

    tile = np.clip(texture(1)[..., None] * (22, 30, 28) + (80, 125, 150), 0, 255).astype(np.uint8)
    frames = (np.tile(np.roll(tile, 7 * index, axis=0), (3, 4, 1))[:1080, :1920] for index in range(120))
    path.write_bytes(encode_video(frames, (1920, 1080), 30, ".mp4"))


def large(folder):
    # In a process of its own, whose memory is not counted.
    run(sys.executable, __file__, "--write", folder / "large.mp4")
    video = "format = 'mp4'"
    cases = {"flipbook": "", "video": video, "bent video": f"{video}\nbend = [[960, 0], [960, 400], [1640, 1080]]"}
    print_row("From 4 s of 1080p", "Seconds", "Peak GB")
    for name, keys in cases.items():
        result = bake(folder, folder / "large.mp4", keys)
        print_row(name, result.seconds, result.peak_gb)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="Each figure is the worst of so many.")
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    arguments, targets = parser.parse_args(), Targets()
    if arguments.write:
        sys.exit(write_large(arguments.write))
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.large:
            large(Path(scratch))
        water(Path(scratch), arguments.seeds, targets)
    targets.finish()
