"""Damaged FBX and USD files give a sound scene or a refusal that names a cause, and never an exception of ours."""

import itertools
import re

import numpy as np
import pytest
from bad_files import package, textured_usd
from fbx_files import Fbx, layer, properties, reals, record, whole
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files import SQUARE, image_file, refusal, saved
from sound_scenes import check_scene

from polykiln.core.errors import PolykilnError
from polykiln.formats.reading import read_scene

PIXEL = image_file([[7]])
IDENTITY = "((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))"
USD = f"""{textured_usd("a.<UDIM>.png")}
def PointInstancer "crowd" {{
    rel prototypes = [</part>]
    int[] protoIndices = [0, 0]
    point3f[] positions = [(3, 0, 0), (6, 0, 0)]
}}
def SkelRoot "rig" {{
    def Skeleton "bones" {{
        uniform token[] joints = ["hip"]
        uniform matrix4d[] bindTransforms = [{IDENTITY}]
        uniform matrix4d[] restTransforms = [{IDENTITY}]
    }}
    def Mesh "body" (references = </part>; prepend apiSchemas = ["SkelBindingAPI"]) {{
        rel skel:skeleton = </rig/bones>
        uniform token[] skel:joints = ["hip"]
        int[] primvars:skel:jointIndices = [0]
        float[] primvars:skel:jointWeights = [1]
        int[] creaseIndices = [0, 1]
        int[] creaseLengths = [2]
        float[] creaseSharpnesses = [3]
    }}
}}
"""
USDZ = package({"a.usda": textured_usd("a.png"), "a.png": PIXEL})
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?![\w.])")
ODD_NUMBERS = ["0", "-1", "7", "0.5", "2147483647", "1e300", "nan", "inf"]


def rich_fbx():
    file = Fbx()
    node, bone = file.node(), file.add("Model", "bone", "LimbNode", properties(Lcl_Translation=(0, 1, 0)), to=0)
    layers = [layer("UV", "UV", reals(SQUARE[:, :2])), layer("Material", "Materials", whole([0]), "ByPolygon")]
    skin = file.add("Deformer", "", "Skin", to=file.mesh(node, *layers))
    lists = [record("Indexes", whole([2, 3])), record("Weights", reals([0.5, 1]))]
    matrices = [record(name, reals(np.eye(4))) for name in ("Transform", "TransformLink")]
    file.link(bone, file.add("Deformer", "", "Cluster", *lists, *matrices, to=skin))
    file.take(bone, "Lcl Rotation", "Z", [0, 1], [0, 90])
    file.texture(file.material(node), "DiffuseColor", "a.1001.png", Scaling=(2, 3, 1))
    return file


TEXTS = {"a.fbx": rich_fbx().text(), "a.usda": USD}
BINARIES = {"a.fbx": rich_fbx().binary(), "a.usdz": USDZ}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("mutations") / "a.1001.png", PIXEL).parent


def unused(folder, name):
    """USD could take a file for one that it has open under the same name."""
    return next(path for count in itertools.count() if not (path := folder / f"{count}{name}").exists())


def check(path):
    try:
        scene = read_scene(path)
    except PolykilnError as error:
        assert str(error).startswith(f"{path}: ") and str(error).isprintable() and "failed with" not in str(error)
    else:
        check_scene(scene)


@pytest.mark.parametrize("name", TEXTS)
def test_the_samples_are_sound(folder, name):
    scene = read_scene(saved(unused(folder, name), TEXTS[name]))
    assert scene.rig.skeletons and scene.materials[0].base_color_texture and not scene.warnings


@pytest.mark.parametrize("name", TEXTS)
@settings(max_examples=12)
@given(st.dictionaries(st.integers(0, 9999), st.sampled_from(ODD_NUMBERS), min_size=1, max_size=3))
def test_odd_numbers(folder, name, edits):
    between, numbers = NUMBER.split(TEXTS[name]), NUMBER.findall(TEXTS[name])
    for place, number in edits.items():
        numbers[-1 - place % len(numbers)] = number
    check(saved(unused(folder, name), "".join(map("".join, zip(between, [*numbers, ""], strict=True)))))


@pytest.mark.parametrize("name", BINARIES)
@settings(max_examples=8)
@given(st.dictionaries(st.integers(0, 9999), st.integers(0, 255), min_size=1, max_size=3))
def test_damaged_bytes(folder, name, edits):
    data = bytearray(BINARIES[name])
    for place, byte in edits.items():
        data[-1 - place % len(data)] = byte
    check(saved(unused(folder, name), bytes(data)))


FAULTS = {
    "uses joint 9 of 1": ("a.usda", USD.replace("jointIndices = [0]", "jointIndices = [9]")),
    "lacks a finite bind matrix": ("a.usda", USD.replace("bindTransforms = [((1,", "bindTransforms = [((nan,")),
    "'creaseLengths' does not hold numbers": ("a.usda", USD.replace("int[] creaseLengths", "imt[] creaseLengths")),
    "its package is damaged": ("a.usdz", USDZ.replace(b"PK\1\2", b"PK\1\0")),
    "not UTF-8": ("a.usda", USD.encode().replace(b"def Mesh", b"def \xff")),
}


@pytest.mark.parametrize("words", FAULTS)
def test_faults_are_named(folder, words):
    name, content = FAULTS[words]
    assert words in refusal(unused(folder, name), content)
