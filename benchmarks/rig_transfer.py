"""`--rig` from a rough proxy to each high-poly character, beside Blender's Data Transfer modifier.

Usage: rig_transfer.py FOLDER. The folder keeps the characters, their proxies and the results.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import SHARED, Targets, build, median_run, peers_python, print_row
from make_characters import CHARACTERS, high_poly
from scipy.spatial import KDTree

from polykiln.compiler.rig.binding import as_matrix, as_skin
from polykiln.core.mesh import Mesh, Morph
from polykiln.core.rig import Moment
from polykiln.core.scene import Node, Scene
from polykiln.formats.glb_writer import encode_glb
from polykiln.formats.reading import read_scene
from polykiln.geometry.skinning import posed_positions
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.pipeline.flatten import flatten
from polykiln.pipeline.motion.poses import BENDS, Poser, clip_labels
from polykiln.pipeline.options.rig import DEFAULT_INFLUENCES

# In diagonals.
INFLATION = 0.01
MOMENTS, REPEATS = 28, 3


def in_blender(job, folder, arrays):
    np.savez(folder / "in.npz", **arrays)
    peers_python(Path(__file__).with_name("blender_rig.py"), job, folder / "in.npz", folder / "out.npz")
    return dict(np.load(folder / "out.npz"))


def rough_proxy(name, folder):
    path = folder / f"{Path(name).stem}_proxy.glb"
    if path.exists():
        return path
    scene = read_scene(SHARED / "corpus" / "rigged" / name)
    layout = flatten(scene, keeps_motion=True).layout
    arrays = {"inflations": np.zeros(len(scene.meshes))}
    for part in layout.parts:
        number = scene.nodes[part.node].mesh
        mesh, scale = triangulate(scene.meshes[number]), np.cbrt(abs(np.linalg.det(part.roots_from_mesh)))
        arrays["inflations"][number] = INFLATION * layout.frame.diagonal / scale
        arrays |= {
            f"positions{number}": mesh.positions,
            f"faces{number}": mesh.faces,
            f"weights{number}": as_matrix(mesh.skin).toarray() if mesh.skin else np.zeros((len(mesh.positions), 0)),
            f"offsets{number}": [morph.positions for morph in mesh.morphs],
        }
    made, meshes = in_blender("decimate", folder, arrays), []
    for number, old in enumerate(scene.meshes):
        offsets = zip(old.morphs, made[f"offsets{number}"], strict=True)
        rough = Mesh(
            positions=np.float32(made[f"positions{number}"]),
            faces=np.int32(made[f"faces{number}"]),
            skin=old.skin and as_skin(made[f"weights{number}"], 4),
            morphs=tuple(Morph(morph.name, np.float32(own)) for morph, own in offsets),
        )
        meshes.append(as_polymesh(rough))
    path.write_bytes(encode_glb(replace(scene, meshes=tuple(meshes)), reorder=False).data)
    return path


def stripped(truth, path):
    """One nameless mesh, so that nothing but its shape tells what belongs where."""
    frame = truth.layout.frame
    bare = Mesh(positions=np.float32(truth.mesh.positions * frame.diagonal + frame.center), faces=truth.mesh.faces)
    scene = Scene((Node("sculpt", mesh=0),), (as_polymesh(replace(bare, normals=truth.mesh.normals)),))
    path.write_bytes(encode_glb(scene, reorder=False).data)
    return path


def blender_skin(proxy, truth, folder):
    arrays = {"positions": proxy.mesh.positions, "faces": proxy.mesh.faces}
    arrays |= {"target_positions": truth.mesh.positions, "target_faces": truth.mesh.faces}
    weights = in_blender("transfer", folder, arrays | {"weights": as_matrix(proxy.mesh.skin).toarray()})["weights"]
    return as_skin(weights, DEFAULT_INFLUENCES)


def moments_of(layout):
    """Evenly through the clips or, if none moves a joint, the default bends."""
    if not Poser(layout).extremes()[1:]:
        return [Moment(bend=number) for number in range(BENDS)]
    clips = layout.motion.rig.clips
    shares = (np.arange(MOMENTS // len(clips)) + 0.5) / (MOMENTS // len(clips))
    ends = [max(channel.seconds[-1] for channel in clip.channels) for clip in clips]
    labels = clip_labels(layout.motion)
    return [Moment(label, float(end * share)) for label, end in zip(labels, ends, strict=True) for share in shares]


def errors(truth, mesh, layout):
    """The mean and 99th percentile, over vertices and poses, in percent of the diagonal. Morphs stay at rest."""
    gaps, twins = KDTree(mesh.positions).query(truth.mesh.positions)
    assert gaps.max() < 1e-3, "the result lost vertices"
    moments = moments_of(truth.layout)

    def played(mesh, layout):
        for pose in Poser(layout).poses(moments):
            yield posed_positions(mesh, replace(pose, morph_weights=0 * pose.morph_weights))

    pairs = zip(played(truth.mesh, truth.layout), played(mesh, layout), strict=True)
    distances = 100 * np.array([np.linalg.norm(found[twins] - true, axis=1) for true, found in pairs])
    return float(distances.mean()), float(np.percentile(distances, 99))


def main(folder):
    targets = Targets()
    print_row("Character", "Mean, %", "Blender's", "99th percentile, %", "Blender's", "Seconds", "With no rig")
    for name in CHARACTERS:
        stem, proxy_path = Path(name).stem, rough_proxy(name, folder)
        truth = flatten(read_scene(high_poly(name, folder)), keeps_motion=True)
        sculpt = stripped(truth, folder / f"{stem}_sculpt.glb")
        build(sculpt, folder / "out", "--rig", proxy_path, "--triangles", 1_000_000, "--lods", 1, "--maps", "none")
        proxy, built = (
            flatten(read_scene(path), frame=truth.layout.frame, keeps_motion=True)
            for path in (proxy_path, folder / "out" / sculpt.name)
        )
        ours = errors(truth, built.mesh, built.layout)
        blender = errors(truth, replace(truth.mesh, skin=blender_skin(proxy, truth, folder)), proxy.layout)
        turns = [
            [build(sculpt, folder / "timed", "--no-cache", *flags) for flags in (("--rig", proxy_path), ())]
            for _ in range(REPEATS)
        ]
        rigged, bare = (median_run(runs).seconds for runs in zip(*turns, strict=True))
        print_row(stem, ours[0], blender[0], ours[1], blender[1], rigged, bare)
        targets.at_most(f"{stem}: time over a build's with no rig", rigged / bare, 1.5)
        targets.at_most(f"{stem}: mean over Blender's", ours[0] / blender[0], 1)
        targets.at_most(f"{stem}: 99th percentile over Blender's", ours[1] / blender[1], 0.7)
    targets.finish()


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    main(Path(sys.argv[1]))
