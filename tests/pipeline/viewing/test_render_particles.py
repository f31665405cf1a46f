"""`[[particles]]` in a scene file."""

import numpy as np
import pytest
from PIL import Image

from polykiln.cli.main import run
from polykiln.core.errors import PolykilnError
from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.particles.grounds import floor_of
from polykiln.runtime.renderer import Renderer
from polykiln.synth.particles.reach import framed_box
from polykiln.synth.particles.settings import PRESETS, Attractor


def world_of(folder, text):
    (folder / "scene.toml").write_text(text)
    return load_setting(folder / "scene.toml", ViewingOptions(), Shelf()).world


def test_keys_take_the_place_of_a_presets_values(tmp_path):
    text = """
        [[particles]]
        [[particles]]
        preset = "snow"
        radius = 2
        life = 3
        color = [1, 0, 0]
        [[particles]]
        color = ["#ffffff", [0, 0, 1]]
        glow = 0
        [[particles.attractors]]
        offset = [0, 2, 0]
        swirl = 3
    """
    sparks, snow, last = world_of(tmp_path, text).particles
    assert sparks == PRESETS["sparks"]
    assert (snow.radius, snow.box, snow.life, snow.color, snow.drag) == (2, (0, 0, 0), (3, 3), ((1, 0, 0),), 9)
    assert (last.color, last.glow, last.attractors) == (((1, 1, 1), (0, 0, 1)), (0,), (Attractor((0, 2, 0), swirl=3),))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('preset = "spark"', "Did you mean sparks"),
        ("rate = 5\nburst = 5", "either a rate or a burst"),
        ("interval = 2", "needs a burst"),
        ("radius = 1\nbox = [1, 1, 1]", "either the radius"),
        ("start = 2\nstop = 1", "later than start"),
        ("direction = [0, 0, 0]", "cone = 360"),
        ("drag = 0\nwind = [1, 0, 0]", "through drag"),
        ("life = [3, 1]", "the least and the most"),
        ("speed = nan", "speed must be"),
        ("color = []", "colours"),
        ("rate = 1e7", "might be alive at once"),
        ("above_ground = true", r"needs a \[terrain\]"),
        ("[[particles.attractors]]\n" * 5, "4 attractors"),
    ],
)
def test_a_mistake_is_named(tmp_path, keys, message):
    with pytest.raises(PolykilnError, match=f"scene.toml.*{message}"):
        world_of(tmp_path, f"[[particles]]\n{keys}")


@pytest.mark.parametrize("text", ["[[particles]]\n" * 65, "[[particles]]\nburst = 1_500_000\n" * 2])
def test_too_many_in_all_are_refused(tmp_path, text):
    with pytest.raises(PolykilnError, match="a scene may have 64"):
        Renderer(shared_gpu(), world_of(tmp_path, text), (8, 8))


def test_the_ground_holds_them_at_night_too(tmp_path):
    world = world_of(tmp_path, "[sun]\nelevation = -10\n[ground]\nheight = 2\nsize = 8\n[[particles]]")
    assert floor_of(world) == ((-4, 2, -4), (4, 2, 4))


def test_snow_is_framed_from_within_and_a_jet_whole():
    assert framed_box(PRESETS["snow"]).tolist() == [[-1.5, 0, -1.5], [1.5, 3, 1.5]]
    assert framed_box(PRESETS["fountain"])[:, 1] == pytest.approx([0, 2.2], abs=0.2)


def test_an_empty_table_is_framed_and_drawn(tmp_path):
    (tmp_path / "scene.toml").write_text("[[particles]]")
    assert run(["render", str(tmp_path / "scene.toml"), "-o", str(tmp_path / "a.png"), "--size", "64x48"]) == 0
    red, _, blue = np.array(Image.open(tmp_path / "a.png"), int).transpose(2, 0, 1)[:3]
    assert np.mean(red > blue + 30) > 0.03
