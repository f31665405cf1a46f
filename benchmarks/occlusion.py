"""The reference job with occlusion on the dragon, beside Blender at 64 samples: time, and error out of 255."""

import tempfile
from pathlib import Path

from harness import Targets, build, median_run, peer, peers_python, reference_flags, source_of, stage_seconds


def main():
    source, targets = source_of("dragon"), Targets()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        ours = median_run([build(source, folder, *reference_flags("normal,occlusion"), "--no-cache") for _ in range(3)])
        blender = peer(source, folder / "peer.glb", "--ao-samples", 64)
        errors = peers_python(Path(__file__).with_name("blender_occlusion.py"), source, folder / "dragon.glb").json
        print(f"polykiln {ours.seconds:.1f} s ({stage_seconds(folder, 'dragon')}); Blender {blender.seconds:.1f} s")
    targets.at_least("times faster than Blender", blender.seconds / ours.seconds, 10)
    for measure in ("mean", "rms"):
        name = f"{measure} difference from 1,024 samples over {errors['texels']:,} texels, against Blender's"
        targets.at_most(name, errors["polykiln"][measure], errors["Blender"][measure])
    targets.finish()


if __name__ == "__main__":
    main()
