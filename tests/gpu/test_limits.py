"""The device holds programs to what WebGPU promises, and the fullest world fits in that."""

from dataclasses import replace

import numpy as np
import pytest
import wgpu
from built_scenes import at, card
from caverns import TUNNEL, with_caves
from drawn import alone, floor
from hierarchies import clustered
from opensubdiv_oracle import cage, grid
from ptex_files import even_sizes, image_on, noise
from rigged_scenes import arm

from polykiln.compiler.texture.tiling import Use, tiled
from polykiln.core.material import Image, Material, Texture
from polykiln.core.terrain import Planting, Rule
from polykiln.formats.glb_writer import encode_glb
from polykiln.gpu.context import Gpu, shared_gpu
from polykiln.gpu.programs import Program, program_of
from polykiln.gpu.timers import Commands, total_milliseconds
from polykiln.pipeline.viewing.models import prepared
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.pipeline.viewing.setting import load_setting
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.instancing.arrangements import Listed
from polykiln.runtime.layouts import COMMON
from polykiln.runtime.materials import material_shaders
from polykiln.runtime.renderer import Renderer
from polykiln.runtime.textures import Textures
from polykiln.runtime.world import Crowd, Instances, Placement

SCENE = """
[terrain]
file = "island.pkterrain"
[clouds]
[ocean]
[[ocean.wakes]]
points = [[0, 0], [50, 0]]
[[lamps]]
position = [64, 16, 64]
[[smoke]]
position = [64, 0, 64]
[[smoke]]
preset = "eddies"
position = [32, 0, 64]
[[particles]]
position = [64, 1, 64]
"""
PROBE = """
var<storage, read_write> rows: array<vec2i>;

@compute @workgroup_size(1)
fn probe(@builtin(global_invocation_id) at: vec3u) {
    let image = rows[at.x].x;
    rows[at.x] = vec2i(round(vec2f(side_of(image), 255.0 * sample_mip(image, vec2f(0.5), 1.0).r)));
}
"""


@pytest.mark.parametrize(
    ("declaration", "most"),
    [
        ("var it{}: texture_2d<f32>;", 16),
        ("var<storage, read> it{}: array<u32>;", 8),
        ("var<uniform> it{}: u32;", 12),
        ("var it{}: texture_storage_2d<rgba8unorm, write>;", 4),
    ],
)
def test_a_program_may_bind_what_webgpu_promises_and_no_more(declaration, most):
    lines = [declaration.format(number) for number in range(most + 1)]
    Program(shared_gpu(), "\n".join(lines[:most]), draws=False)
    with pytest.raises((wgpu.GPUValidationError, AssertionError), match=f"limit is {most}"):
        Program(shared_gpu(), "\n".join(lines), draws=False)


@pytest.mark.filterwarnings("ignore:invalid value")  # the clouds' noise is never drawn
def test_a_world_of_everything_has_bindings_enough(tmp_path, monkeypatch):
    """Layouts are checked as they are made, so nothing is compiled or run."""
    plant = Planting("post", encode_glb(alone(card()), reorder=False).data, Rule(), 40.0, 100.0)
    monkeypatch.setattr(Shelf, "terrain", lambda *_: replace(with_caves(TUNNEL), plantings=(plant,)))
    for method in ("dispatch", "prepare"):
        monkeypatch.setattr(Program, method, lambda *_: None)
    (tmp_path / "scene.toml").write_text(SCENE)
    world = load_setting(tmp_path / "scene.toml", ViewingOptions(), Shelf()).world
    tiles = Image("tiles", tiles=tiled(np.zeros((128, 128, 4), np.uint8), 128, Use("color")))
    stream = clustered(alone(floor(), Material(base_color_texture=Texture(tiles), alpha_mode="mask")))
    quads = replace(cage(*grid(1)), material_ids=np.zeros(1, np.int32))
    sizes = even_sizes(quads, 1)
    faces = Texture(Image("a.ptx", faces=image_on(quads, sizes, noise(sizes))), uv_set=1)
    here = Listed(at(0, 0)[None])
    world = replace(
        world,
        placements=(
            Placement(prepared(alone(quads, Material(base_color_texture=faces)))),
            Placement(alone(card(), Material(alpha_mode="blend"))),
        ),
        instances=(*world.instances, Instances((stream,), here)),
        crowds=(Crowd(arm(), here),),
    )
    bound = []
    monkeypatch.setattr(Program, "bind", lambda program, **_: bound.append(set(program._names)))
    Renderer(Gpu(), world, (16, 16))  # its own, since what is cached for a device stays blank
    assert any(names >= {"ptex_words", "tile_atlas", "scanned", "ground_pages", "cloud_picture"} for names in bound)
    assert any(names >= {"trail_nodes", "eddy_sheets", "canvas"} for names in bound)


def test_images_of_more_sides_than_there_are_bindings_are_each_found(tmp_path):
    gpu, sides = shared_gpu(), [64, 256, 512, 1024, 2048, 4096]
    images = [Image("strip", pixels=np.full((1, side, 1), 40 * at, np.uint8)) for at, side in enumerate(sides)]
    held = Textures(gpu, dict.fromkeys(images, (False, True)))
    (tmp_path / "probe.wgsl").write_text(PROBE)
    program = program_of(gpu, *COMMON, *material_shaders(held.resources), tmp_path / "probe.wgsl")
    rows = gpu.buffer("probe", np.int32([[held.numbers[image], 0] for image in images]))
    bound = program.bind(**held.resources, materials=gpu.buffer("probe", 0), rows=rows)
    commands = Commands(gpu)
    with commands.frame(), commands.computing("probe") as work:
        program.dispatch(work, "probe", bound, len(images))
    found = gpu.read(rows, np.int32, 2 * len(images)).reshape(-1, 2).T.tolist()
    assert found == [[256, *sides[1:]], [0, 40, 80, 120, 160, 200]]


def test_a_pass_that_was_not_sampled_adds_nothing_to_a_frames_time():
    timed = [10**12, 10**12 + 500]
    expected = total_milliseconds(shared_gpu(), np.int64(timed))
    assert total_milliseconds(shared_gpu(), np.int64([0, 0, *timed, -1, -1, 10**13, 5])) == expected > 0
    assert total_milliseconds(shared_gpu(), np.int64([0, 0])) == 0
