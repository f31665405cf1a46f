"""Every system in one scene, whose shaders and bindings must all fit together."""

import numpy as np
import pytest
from drawn import view
from terrains import terrain_of

from polykiln.gpu.context import shared_gpu
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.renderer import Renderer

pytestmark = pytest.mark.long
SCENE = """
[terrain]
file = "island.pkterrain"
[clouds]
[ocean]
[[lamps]]
position = [64, 16, 64]
[[smoke]]
resolution = 64
position = [64, 0, 64]
above_ground = true
[[particles]]
position = [64, 1, 64]
above_ground = true
"""


def test_a_moving_camera_sees_land_sea_and_sky(tmp_path, monkeypatch):
    heights = 12 - np.hypot(*(np.indices((129, 129)) - 64)) / 2
    island = terrain_of(heights.astype(np.float32), 1.0)
    monkeypatch.setattr(Shelf, "terrain", lambda *_: island)
    (tmp_path / "scene.toml").write_text(SCENE)
    world = load_setting(tmp_path / "scene.toml", ViewingOptions(), Shelf()).world
    renderer = Renderer(shared_gpu(), world, (60, 48))
    for step in range(2):
        renderer.draw(view((64 + 0.01 * step, 14, 160), (64, 10, 64), 50), step / 60)
    assert renderer.landscape.mesher.is_busy
    passes = {name.partition(":")[0] for name in renderer.statistics().gpu_ms}
    assert passes >= {"terrain", "clouds", "ocean", "smoke", "particles"}
    pixels = renderer.pixels().astype(int)
    sky, sea = pixels[:10].mean(axis=(0, 1)), pixels[-10:].mean(axis=(0, 1))
    assert sea[2] > sea[0] and sky[2] > sky[0] and sky.sum() > sea.sum() > 60
