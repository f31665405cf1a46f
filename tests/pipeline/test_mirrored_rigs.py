"""A mirror on an armature or on a skinned mesh leaves the outside out."""

import json
import struct
from dataclasses import replace

import numpy as np
import pytest
from built_assets import build
from built_scenes import at
from coarse import coarse
from posed_assets import opened, posed
from rigged_scenes import arm, saved, tube

from polykiln.cli.main import run
from polykiln.core.scene import Node

pytestmark = pytest.mark.usefixtures("shared_stages")
MIRROR = at(scale=(-1, 1, 1))
POSITIONS, FACES = tube(40, 12)
# Off the mirror's plane, so that a lost mirror shows.
POSITIONS = POSITIONS + np.array([0.3, 0, 0])


@pytest.fixture(autouse=True)
def _fewer_samples():
    with coarse("motion"):
        yield


def under(armature, mesh_matrix):
    scene = arm(shape=(POSITIONS, FACES))
    nodes = (
        Node("Armature", None, armature),
        *(replace(each, parent=index) for index, each in enumerate(scene.nodes[:2])),
    )
    rig = scene.rig.renumbered(lambda node: node + 1)
    skeleton = replace(rig.skeletons[0], joint_from_bind=rig.skeletons[0].joint_from_bind @ mesh_matrix)
    return replace(scene, nodes=(*nodes, scene.nodes[2]), rig=replace(rig, skeletons=(skeleton,)))


def as_blender_exports(folder):
    """The vertices are mirrored already, so they run clockwise, and their node is mirrored to say so."""
    path = saved(folder, arm(shape=(POSITIONS * [-1, 1, 1], FACES)))
    asset = opened(path)
    asset.node("arm")["scale"] = [-1, 1, 1]
    text = json.dumps(asset.json).encode()
    text += b" " * (-len(text) % 4)
    rest = asset.data[20 + struct.unpack_from("<I", asset.data, 12)[0] :]
    path.write_bytes(struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text) + len(rest), len(text), b"JSON") + text + rest)
    return path


@pytest.fixture(params=["armature", "mesh", "vertices"])
def source(request, tmp_path):
    if request.param == "vertices":
        return as_blender_exports(tmp_path)
    return saved(tmp_path, under(MIRROR, np.eye(4)) if request.param == "armature" else under(np.eye(4), MIRROR))


def check_outside_is_out(asset):
    positions, faces = posed(asset)
    ((_, _, world),) = asset.primitives()
    volume = np.linalg.det(positions[faces]).sum() / 6
    assert volume * np.sign(np.linalg.det(world)) == pytest.approx(0.06, rel=0.1)
    assert positions[:, 0].mean() == pytest.approx(-0.3, abs=0.03)


@pytest.mark.parametrize("options", [{}, {"static": True}, {"keep_uvs": True}])
def test_a_build(source, tmp_path, options):
    check_outside_is_out(build(source, tmp_path / "out", **options))


def test_a_conversion(source, tmp_path):
    assert run(["convert", str(source), str(tmp_path / "converted.glb")]) == 0
    check_outside_is_out(opened(tmp_path / "converted.glb"))
