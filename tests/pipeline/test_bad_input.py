"""Bad input stays harmless, through the commands themselves."""

import itertools
import socket
import subprocess
import sys
from pathlib import Path

import bad_files as bad
import numpy as np
import pytest
from built_assets import blob, save
from model_files import SQUARE, Gltf, image_file, ply, saved

from polykiln.cli.main import run

COMMANDS = {
    "convert": "convert {} out/a.glb",
    "build": "build {} -o out --no-cache --texture-size 32 --maps normal,color,id",
    "combine": "build low.glb {} --combine -o out --no-cache --texture-size 32 --maps normal,color,id",
    "bake": "bake {} low.glb -o out --texture-size 32",
}
CAPS = ("RLIMIT_AS", "RLIMIT_DATA")
CAPPING = """import resource, sys
resource.setrlimit(getattr(resource, sys.argv.pop(1)), (4_000_000 * 1024,) * 2)
from polykiln.cli.main import main, run
"""
# Native code writes straight to the descriptors, so the marks between the commands go there too.
EACH_IN_TURN = """import os
for line in sys.argv[1:]:
    print(run(line.split()), end="\\0", flush=True)
    os.write(2, b"\\0")
"""
PIXEL = image_file([[[200, 100, 50]]])
BOMB = bad.black_png(32_768)
TOO_LARGE = "32,768 by 32,768 pixels"
FAULTS = {
    "binary.ply": (lambda: bad.ply_claiming("binary_little_endian", bad.TWO_BILLION), "2,000,000,000 vertices"),
    "text.ply": (lambda: bad.ply_claiming("ascii", 700_000_000), "promises 700,000,000 vertices"),
    "count.stl": (lambda: bad.stl_claiming(bad.TWO_BILLION), "2,000,000,000 triangles"),
    "count.glb": (lambda: bad.gltf_claiming(bad.TWO_BILLION), "2,000,000,000 vertices"),
    "zeros.glb": (lambda: bad.gltf_claiming(600_000_000, has_data=False), "has no data"),
    "count.fbx": (lambda: bad.fbx_claiming(bad.TWO_BILLION), "too much memory"),
    "count.usdc": (lambda: bad.usdc_claiming(bad.TWO_BILLION, Path()), "is damaged"),
    "cycle.glb": (bad.gltf_cycle, "cycle"),
    "cycle.fbx": (bad.fbx_cycle, "cycle"),
    "cycle.usda": (lambda: '#usda 1.0\ndef "a" {\ndef "b" (references = </a>) {}\n}', "cycle"),
    # Its parser recurses, and overflows the stack.
    "crash.usda": (lambda: "#usda 1.0\n" + 'def "a" {\n' * 50_000 + "}\n" * 50_000, "its decoder crashed"),
    "bomb.usdz": (lambda: bad.package({"a.usda": bad.textured_usd("a.png"), "a.png": BOMB}), TOO_LARGE),
    "bomb.glb": (lambda: bad.textured_gltf(BOMB).glb(), TOO_LARGE),
    "bomb.fbx": (lambda: bad.textured_fbx("a.png", BOMB), TOO_LARGE),
}
only_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")


@pytest.fixture(autouse=True)
def _deep_in_a_folder(tmp_path, monkeypatch):
    """Deep enough that a name which climbs out still lands where a test looks."""
    monkeypatch.chdir(saved(tmp_path / "a/b/c/low.glb", bad.textured_gltf(PIXEL).glb()).parent)


def capped(cap, program, words):
    command = [sys.executable, "-c", CAPPING + program, cap, *words]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@only_linux
@pytest.mark.parametrize("cap", CAPS)
def test_a_fault_is_one_line_under_a_memory_cap(cap, subtests):
    cases = zip(FAULTS, itertools.cycle(COMMANDS), itertools.cycle(sorted(CAPS * 3)))
    lines = {
        name: COMMANDS[command].format(name) + " --threads 2" * (command != "convert")
        for name, command, own in cases
        if own == cap
    }
    for name in lines:
        saved(Path(name), FAULTS[name][0]())
    result = capped(cap, EACH_IN_TURN, lines.values())
    assert (result.returncode, result.stdout) == (0, "2\0" * len(lines)), result.stderr
    assert not Path("out").exists()
    for name, said in zip(lines, result.stderr.removesuffix("\0").split("\0"), strict=True):
        with subtests.test(name):
            *progress, line = said.splitlines()
            assert FAULTS[name][1] in line
            assert all(each.endswith(" s") or each.startswith("Compiling") for each in progress)


@only_linux
@pytest.mark.parametrize("cap", CAPS)
def test_an_ordinary_build_fits_the_cap(cap):
    save("ball.ply", *blob(3))
    saved(Path("a.fbx"), bad.textured_fbx("a.png", PIXEL))
    saved(Path("a.usdz"), bad.package({"a.usda": bad.textured_usd("a.png"), "a.png": PIXEL}))
    words = "build ball.ply a.fbx a.usdz --combine -o out --triangles 200 --texture-size 64 --lods 1 --no-cache"
    result = capped(cap, "main()", [*words.split(), "--threads", "2"])
    assert result.returncode == 0 and len(list(Path("out").glob("*.glb"))) == 1, result.stderr


def linking(address):
    """Files that name the address in each place where their format can name a file."""
    mesh = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n"
    saved(Path("a.mtl"), f"newmtl m\nmap_Kd {address}/a.png\n")
    uvs = [("float", name, column) for name, column in zip("st", SQUARE.T.tolist(), strict=False)]
    layers = f"#usda 1.0\n(subLayers = [@{address}/a.usda@])\n"
    arcs = f'def "more" (references = @{address}/b.usda@\npayload = @{address}/c.usdz[a.usda]@) {{}}\n'
    usd = bad.textured_usd(f"{address}/a.png").replace("#usda 1.0\n", layers + arcs)
    return {
        "a.obj": f"mtllib {address}/b.mtl\nmtllib a.mtl\n{mesh}",
        "a.ply": ply("ascii", more=uvs).replace(
            b"element", f"comment TextureFile {address}/a.png\nelement".encode(), 1
        ),
        "image.glb": bad.textured_gltf(f"{address}/a.png").glb(),
        "buffer.gltf": Gltf().text(f"{address}/a.bin"),
        "a.fbx": bad.textured_fbx(f"{address}/a.png"),
        "a.usda": usd,
    }


def test_no_file_opens_an_address(capsys):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        host, port = listener.getsockname()
        for name, content in linking(f"http://{host}:{port}").items():
            saved(Path(name), content)
            assert run(["convert", name, "out/a.glb"]) == (2 if name == "buffer.gltf" else 0)
            assert "not found" in "".join(capsys.readouterr()), name
        with pytest.raises(BlockingIOError):
            listener.accept()
        with socket.create_connection((host, port)):  # the listener would have noticed
            listener.setblocking(True)
            listener.accept()[0].close()


def climbing_gltf(names):
    """A part, a material, a texture and a UDIM tile for each name."""
    file = bad.textured_gltf(PIXEL)
    (material,), (primitive,) = file.json["materials"], file.json["meshes"][0]["primitives"]
    file.json["images"][0]["name"] = names[0]
    file.json |= {"nodes": [], "meshes": [], "materials": [], "scenes": [{"name": names[0], "nodes": []}]}
    for number, name in enumerate(names):
        attributes = primitive["attributes"] | {
            "TEXCOORD_0": file.accessor(SQUARE[:, :2] * 0.9 + np.float32([number, 0]))
        }
        own = primitive | {"attributes": attributes, "material": file.add("materials", material | {"name": name})}
        node = {"name": name, "mesh": file.add("meshes", {"name": name, "primitives": [own]})}
        file.json["scenes"][0]["nodes"].append(file.add("nodes", node | {"translation": [2 * number, 0, 0]}))
    return file.glb()


@pytest.mark.parametrize(
    "words",
    [
        "convert a.glb out/a.obj",
        "convert a.fbx out/a.obj",
        "convert a.usdz out/a.ply",
        "build a.glb -o out --no-cache --texture-size 32 --maps normal,id --texture-sets part",
        "build a.glb a.fbx a.usdz --combine -o out --no-cache --texture-size 32 --maps id --texture-sets material",
        "bake a.glb a.glb -o out --texture-size 32 --maps normal --udim on",
        "bake a.fbx a.fbx -o out --texture-size 32 --maps color",
    ],
)
def test_no_name_writes_outside_the_output_folder(tmp_path, words):
    names = ["../../up", (tmp_path / "absolute").as_posix(), "..\\..\\back", "..", "nul", "a/../../b\n\0"]
    saved(Path("a.glb"), climbing_gltf(names))
    saved(Path("a.fbx"), bad.textured_fbx("../../up.png", PIXEL, name=names[0]))
    saved(Path("a.usdz"), bad.package({"a.usda": bad.textured_usd("../up.<UDIM>.png"), "../up.1001.png": PIXEL}))
    before, out = set(tmp_path.rglob("*")), Path("out").absolute()
    assert run(words.split()) == 0
    added = set(tmp_path.rglob("*")) - before - {out}
    assert len(added) > 1 and all(path.parent == out and path.is_file() for path in added)
