"""Builds each rigged model as GLB and FBX, and measures how far apart other programs pose the two."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import SHARED, Targets, build, peers_python, print_row

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from played_fbx import at_level, gap, played
from posed_assets import opened, posed

# Of each clip's length. None of these falls on a key.
SHARES = (0.137, 0.419, 0.683, 0.951)
BLENDER_IMPORTERS = ("python", "native", "native, disconnected")
MAX_GAP_PERCENT = 0.05


def in_blender(importer, path, moments):
    output = path.with_suffix(".npz")
    peers_python(Path(__file__).with_name("blender_fbx.py"), importer, path, json.dumps(moments), output)
    poses = [{} for _ in moments]
    for key, triangles in np.load(output).items():
        number, name = key.split("/", 1)
        poses[int(number)][name] = triangles
    return poses


def gaps(path, report):
    """For each importer, the worst over all levels and moments, in percent of the diagonal."""
    glb, clips = opened(path.with_suffix(".glb")), played(path)["clips"]
    moments = [(clip, share * length) for clip, length in clips.items() for share in SHARES]
    imported = {"ufbx": played(path, moments)["poses"]}
    imported |= {f"Blender ({importer})": in_blender(importer, path, moments) for importer in BLENDER_IMPORTERS}
    worst = dict.fromkeys(imported, 0.0)
    for number, moment in enumerate(moments):
        for level in range(len(report["levels"])):
            positions, faces = posed(glb, *moment, level=level)
            for importer, poses in imported.items():
                percent = 100 * gap(at_level(poses[number], level), positions[faces]) / report["diagonal"]
                worst[importer] = max(worst[importer], percent)
    return len(clips), worst


def main():
    targets = Targets()
    for source in sorted((SHARED / "corpus" / "rigged").glob("*.[gf][lb][bx]")):
        with tempfile.TemporaryDirectory() as folder:
            report = build(source, folder, "--format", "fbx,glb", "--texture-size", 256, "--json").json
            clips, worst = gaps(Path(report["output"]), report)
        print_row(source.stem, len(report["levels"]), clips, *worst.values())
        del worst["Blender (native)"]  # it drops the keys of bones that it connects
        for importer, percent in worst.items():
            targets.at_most(f"{source.stem} in {importer}", percent, MAX_GAP_PERCENT)
    targets.finish()


if __name__ == "__main__":
    main()
