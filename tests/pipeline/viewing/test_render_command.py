import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from built_assets import blob, save
from built_scenes import ball, card, write
from PIL import Image
from rigged_scenes import arm, saved

from polykiln.cli.main import run
from polykiln.core.material import Material
from polykiln.core.mesh import Morph
from polykiln.core.rig import Channel, Clip, Rig
from polykiln.core.scene import Node
from polykiln.runtime.renderer import Renderer

MASK = ["--mode", "mask"]


@pytest.fixture(autouse=True)
def _beside_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polykiln.pipeline.viewing.render._REPEATS", 2)
    save("ball.ply", *blob(2))


def render(capsys, file, *words, output="out.png"):
    assert run(["render", str(file), "-o", output, "--size", "66x48", *words, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def pictures(result):
    return np.array([Image.open(Path(result["output"]).with_name(name)) for name in result["files"]], int)


def assert_framed(masks):
    covered = masks[..., 0].any(axis=0)
    assert not (covered[[0, -1]].any() or covered[:, [0, -1]].any())
    assert max(covered.any(axis=0).mean(), covered.any(axis=1).mean()) > 0.75
    assert len({mask.tobytes() for mask in masks}) == len(masks)


def test_an_unpainted_model_is_clay_and_its_cost_is_stated(capsys):
    result = render(capsys, "ball.ply")
    (picture,) = pictures(result)
    red, green, blue = picture[20, 31]
    assert picture.shape == (48, 66, 3) and 235 > red > green > blue > 120
    assert (result["triangles"], result["draw_calls"], result["frames"]) == (320, 1, 1)
    assert result["cpu_ms"] > 0 and result["gpu_ms"]["total"] > result["gpu_ms"]["shade"] > 0
    assert result["gpu_bytes"]["total"] > result["gpu_bytes"]["meshes"] > 320 * 12
    assert result["files"] == {"out.png": Path("out.png").stat().st_size}


def test_the_stated_camera_gives_the_same_picture(capsys):
    first = render(capsys, "ball.ply", "--orbit", "-100,-20")
    camera = first["camera"]
    numbers = ",".join(map(str, [*camera["position"], *camera["target"], camera["field_of_view"]]))
    second = render(capsys, "ball.ply", "--camera", numbers, output="again.png")
    assert camera["position"][0] < 0 and second["camera"] == camera
    assert np.array_equal(pictures(first), pictures(second))


def test_a_square_covers_the_pixels_that_the_camera_says(capsys):
    Path("square.obj").write_text("v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nf 1 2 3 4\n")
    (mask,) = pictures(render(capsys, "square.obj", *MASK, "--camera", "0,0,2,0,0,0,90"))
    assert (mask[12:36, 21:45] == 255).all() and (mask[..., 0] > 0).sum() == 24 * 24


def test_a_clip_stays_in_frame(capsys, tmp_path):
    result = render(capsys, saved(tmp_path, arm()), *MASK, "--frames", "4", output="new/arm.png")
    assert list(result["files"]) == [f"arm_000{frame}.png" for frame in range(4)]
    assert_framed(pictures(result))
    still = render(capsys, saved(tmp_path, arm()), *MASK, "--time", "0.5")
    assert np.array_equal(pictures(still)[0], pictures(result)[2])


def test_a_morph_stays_in_frame(capsys, tmp_path):
    swelling = ball(morphs=(Morph("swell", 2 * ball().positions),))
    clip = Clip("swell", (Channel(0, "weights", np.float32([0, 0.5, 1]), np.float32([[0], [1], [0.2]])),))
    file = write(tmp_path, [Node("ball", mesh=0)], [swelling], [Material()], rig=Rig(clips=(clip,)))
    assert_framed(pictures(render(capsys, file, *MASK, "--frames", "4")))


def test_a_turntable_stays_in_frame(capsys):
    positions, faces = blob(1)
    save("long.ply", positions * [1, 1, 6] + 50, faces)
    assert_framed(pictures(render(capsys, "long.ply", *MASK, "--frames", "5", "--orbit", "0,10")))


def test_levels_that_are_named_take_turns_and_collision_is_not_drawn(capsys, tmp_path):
    nodes = [Node("rock_LOD0", mesh=0), Node("rock_LOD1", mesh=1), Node("UCX_rock", mesh=0)]
    file = write(tmp_path, nodes, [ball(), card()], [Material()])
    counts = [render(capsys, file, *MASK, "--level", level)["triangles"] for level in "01"]
    assert counts == [ball().triangle_count, card().triangle_count]


@pytest.mark.parametrize("suffix", ["mp4", "webm"])
def test_a_video_runs_the_length_of_the_path_in_the_right_colours(capsys, suffix):
    keys = "".join(f"[[camera.path]]\ntime = {time}\nposition = [0, 0, {9 + time}]\n" for time in (1, 2))
    scene = f'background = "#c83214"\n[[assets]]\nfile = "ball.ply"\n[camera]\ntarget = [0, 0, 0]\n{keys}'
    Path("scene.toml").write_text(scene)
    result = render(capsys, "scene.toml", "--fps", "4", output=f"out.{suffix}")
    with av.open(result["output"]) as video:
        frames = list(video.decode())
    assert [frame.time for frame in frames] == [0, 0.25, 0.5, 0.75, 1]
    assert frames[0].to_ndarray(format="rgb24")[2, 2].astype(int) == pytest.approx([200, 50, 20], abs=4)


def test_the_example_runs(capsys):
    shutil.copytree(Path(__file__).parents[3] / "examples/courtyard", "example")
    runpy.run_path("example/make_sources.py")
    result = render(capsys, "example/scene.toml", "--displacement", "off", "--smoothing", "off")
    red, _, blue = pictures(result)[0].T
    assert result["warnings"] == [] and (blue - red > 40).any() and (red - blue > 60).any()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("none.ply -o a.png", "none.ply: there is no such file"),
        ("ball.ply -o a.jpg", "must end in one of .png, .mp4, .webm"),
        ("ball.ply -o a.mp4 --size 65x48", "must be even"),
        ("ball.ply -o a.png --size 9000x10", "--size must be a width and a height"),
        ("ball.ply -o a.png --mode wirefram", "Did you mean wireframe?"),
        ("ball.ply -o a.png --frame 3", "Did you mean --frames?"),
        ("ball.ply -o a.png --clip walk", "ball.ply: it has no clip walk. It has none."),
        ("ball.ply -o a.png --camera 1,1,1,1,1,1", "--camera looks at the point where it stands"),
        ("ball.ply -o a.png --camera 0,0,1,0,0,0 --orbit 0,0", "Drop one"),
        ("ball.ply -o sky_0001.png --environment sky_0001.png", "would overwrite this source"),
        ("ball.ply -o sky.png --frames 2 --environment sky_0001.png", "would overwrite this source"),
    ],
)
def test_a_refusal_is_one_line_and_writes_nothing(capsys, words, message):
    Image.new("RGB", (4, 2)).save("sky_0001.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert run(["render", *words.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_interrupted_sequence_leaves_nothing(monkeypatch):
    pixels, left = Renderer.pixels, [1, 2]

    def interrupted(renderer):
        if not left:
            raise KeyboardInterrupt
        left.pop()
        return pixels(renderer)

    monkeypatch.setattr(Renderer, "pixels", interrupted)
    assert run(["render", "ball.ply", "-o", "new/a.png", "--size", "6x6", "--frames", "4"]) == 130
    assert list(Path().iterdir()) == [Path("ball.ply")]


@pytest.mark.skipif(sys.platform != "linux", reason="it hides Vulkan's drivers")
def test_with_no_adapter_it_says_what_to_install():
    hidden = {**os.environ, "VK_DRIVER_FILES": "none.json", "VK_ICD_FILENAMES": "none.json"}
    words = [sys.executable, "-m", "polykiln", "render", "ball.ply", "-o", "a.png"]
    done = subprocess.run(words, env=hidden, capture_output=True, text=True)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 2 and "mesa-vulkan-drivers" in line
