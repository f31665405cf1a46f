"""Damaged files give a sound scene or a clear refusal, and never anything else."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_files import SQUARE, binary_stl, image_file, ply, rich_gltf, saved, text_stl
from sound_scenes import check_scene

from polykiln.core.errors import PolykilnError
from polykiln.formats.reading import read_scene, referenced_files

POLYGONS = [(0, 1, 2), (3, 2, 1, 0), (0, 1, 2, 3, 1)]
COLORS = [("uchar", name, [1, 2, 3, 4]) for name in ("red", "green", "blue")]
OBJ = (
    b"mtllib a.mtl\nv 0 0 0 1 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 1e0\nvt 0 0\nvt 1 1\nvn 0 0 1\ng a\nusemtl m\ns 1\n"
    b"f 1/1 2/2 3/-1\ng b\ns off\nusemtl n\nf -1//1 -2//1 \\\n 2//1 1//1\n#MRGB " + b"ff102030" * 4 + b"\n"
)
MTL = b"newmtl m\nKd 1 .5 0\nNs 20\nd 0.5\nmap_Kd -s 2 2 -o 1 0 a.png\nmap_d a.png\nmap_Pr a.png\nbump -bm 2 a.png\n"
SAMPLES = {
    "text.ply": ply("ascii", faces=POLYGONS, more=COLORS),
    "little.ply": ply("binary_little_endian", more=COLORS),
    "big.ply": ply("binary_big_endian", faces=POLYGONS, kind="double"),
    "text.stl": text_stl([SQUARE[:3], SQUARE[1:]]).encode(),
    "binary.stl": binary_stl([SQUARE[:3], SQUARE[1:]]),
    "a.obj": OBJ,
    "a.mtl": MTL,
    "a.glb": rich_gltf().glb(),
}
WORDS = [b"", b"\n", b" ", b"/", b"\\", b"-", b"0", b"9", b"2147483648", b"nan", b"1e999", b"\0", b"\xff\xff\xff\x7f"]
ODD_VALUES = [None, -1, 0, 1, 2, 2**40, 0.5, 1e308, float("nan"), True, "", "x", [], [0], [[]], {}, {"a": 1}]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutations")
    saved(folder / "a.png", image_file([[[128, 128, 255]]]))
    return folder


def check(path):
    referenced_files(path)
    try:
        scene = read_scene(path)
    except PolykilnError as error:
        assert str(error).startswith(f"{path}: ") and str(error).isprintable()
        return
    check_scene(scene)


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places_in(value[key])]]


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 4), st.sampled_from(WORDS)), min_size=1, max_size=3))
def test_damaged_bytes(folder, name, edits):
    data = bytearray(SAMPLES[name])
    for place, length, word in edits:
        at = place % len(data)
        data[at : at + (len(word) if name == "a.glb" else length)] = word
    saved(folder / "a.obj", OBJ)
    saved(folder / "a.mtl", MTL)
    saved(folder / name, bytes(data))
    check(folder / name.replace(".mtl", ".obj"))


@pytest.mark.parametrize("name", [name for name in SAMPLES if name != "a.mtl"])
def test_every_truncation(folder, name):
    for length in range(0, len(SAMPLES[name]), 1 + len(SAMPLES[name]) // 60):
        check(saved(folder / name, SAMPLES[name][:length]))


@settings(max_examples=200)
@given(st.integers(0, 9999), st.sampled_from(ODD_VALUES))
def test_damaged_json(folder, place, value):
    file = rich_gltf()
    places = places_in(file.json)
    holder, key = places[place % len(places)]
    holder[key] = copy.deepcopy(value)
    check(saved(folder / "a.glb", file.glb()))
