"""A skeleton and its animation with no mesh, as animation libraries deliver clips."""

import numpy as np
import pytest
from fbx_files import Fbx, properties
from model_files import refusal, rich_gltf, saved
from numpy.testing import assert_allclose

from polykiln.core.errors import PolykilnError
from polykiln.formats.reading import read_scene

USD = """#usda 1.0
(
    metersPerUnit = 1
)
def Camera "view" {}
def SkelRoot "rig" {
    def Skeleton "bones" (prepend apiSchemas = ["SkelBindingAPI"]) {
        uniform token[] joints = ["hip", "hip/knee"]
        uniform matrix4d[] restTransforms = [
            ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)),
            ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 4, 0, 1))
        ]
        rel skel:animationSource = </rig/kick>
    }
    def SkelAnimation "kick" {
        uniform token[] joints = ["hip/knee"]
        float3[] translations.timeSamples = {0: [(0, 4, 0)], 24: [(0, 5, 0)]}
        quatf[] rotations = [(1, 0, 0, 0)]
        half3[] scales = [(1, 1, 1)]
    }
}
"""


def fbx(moves=True):
    file = Fbx(centimetres=1.0)
    hip = file.add("Model", "hip", "LimbNode", properties(), to=0)
    knee = file.add("Model", "knee", "LimbNode", properties(Lcl_Translation=(0, 400, 0)), to=hip)
    if moves:
        file.take(knee, "Lcl Translation", "Y", [0, 1], [400, 500])
    return file.binary()


def glb():
    file = rich_gltf()
    del file.json["meshes"]
    file.json["nodes"][0] = file.json["nodes"][3] = {}
    return file.glb()


@pytest.mark.parametrize(("name", "content"), [("a.fbx", fbx()), ("a.glb", glb()), ("a.usda", USD)], ids=range(3))
def test_joints_are_nodes_and_the_clip_moves_them(tmp_path, name, content):
    scene = read_scene(saved(tmp_path / name, content), needs_surface=False)
    knee = [node.name for node in scene.nodes].index("knee")
    assert not scene.meshes and scene.nodes[scene.nodes[knee].parent].name == "hip"
    assert_allclose(scene.scene_from_nodes()[knee, :3, 3], [0, 4, 0], atol=1e-5)
    (clip,) = scene.rig.clips
    (rising,) = (each for each in clip.channels if (each.node, each.target) == (knee, "translation"))
    assert_allclose(np.interp([0, 0.5, 1], rising.seconds, rising.values[:, 1]), [4, 4.5, 5], atol=1e-5)
    assert "animation but no mesh" in refusal(tmp_path / name)


def test_a_still_skeleton_is_refused(tmp_path):
    with pytest.raises(PolykilnError, match="neither faces nor animation"):
        read_scene(saved(tmp_path / "a.fbx", fbx(moves=False)), needs_surface=False)
