"""UDIM tiles and linear colour maps, through OBJ."""

import numpy as np
import OpenImageIO as oiio
import pytest
from built_assets import build
from model_files import at_corners, colors_of, image_file, read, saved

from polykiln.formats.images import decode_image
from polykiln.formats.placing import mapping_of
from polykiln.formats.reading import read_scene, referenced_files

PLACES = [(0, 0), (1, 0), (0, 1)]


def tiled_model(folder, statements, places=PLACES):
    """A triangle in each tile, touching its borders."""
    saved(folder / "a.mtl", f"newmtl skin\n{statements}\n")
    text = "mtllib a.mtl\nusemtl skin\n"
    for u, v in places:
        text += "".join(f"v {u + x} {v + y} 0\nvt {u + x} {v + y}\n" for x, y in PLACES) + "f -3/-3 -2/-2 -1/-1\n"
    return read(folder / "a.obj", text)


@pytest.mark.parametrize(
    ("mark", "tiles"),
    [
        ("<UDIM>", ["1001", "1002", "1011"]),
        ("%(UDIM)d", ["1001", "1002", "1011"]),
        ("1002", ["1001", "1002", "1011"]),
        ("<UVTILE>", ["u1_v1", "u2_v1", "u1_v2"]),
        ("u<u>_v<v>", ["u0_v0", "u1_v0", "u0_v1"]),
    ],
)
def test_each_face_samples_its_own_tile(tmp_path, mark, tiles):
    paths = [saved(tmp_path / f"maps/Skin_{tile}.png", image_file([[n]])) for n, tile in enumerate(tiles)]
    scene = tiled_model(tmp_path, f"map_Kd C:\\old\\skin_{mark}.png")
    (mesh,) = scene.meshes
    for face, uvs in enumerate(at_corners(mesh, mesh.uv_sets[0]).reshape(3, 3, 2)):
        material = scene.materials[mesh.material_ids[face]]
        assert colors_of(material) == [face] and material.base_color_texture.wrap == ("clamp", "clamp")
        assert mapping_of(material.base_color_texture).apply(uvs).tolist() == [[0, 1], [1, 1], [0, 0]]
    assert not scene.warnings and set(paths) <= set(referenced_files(tmp_path / "a.obj"))


def test_tiles_are_baked_into_one_atlas(tmp_path):
    colors = [[255, 0, 0], [0, 255, 0]]
    text = "mtllib a.mtl\nusemtl skin\n"
    for tile, color in enumerate(colors):
        saved(tmp_path / f"skin.100{tile + 1}.png", image_file([[color]]))
        for x, y in np.ndindex(8, 8):
            places = [(tile + (x + a) / 8, (y + b) / 8) for a, b in ((0, 0), (1, 0), (1, 1), (0, 1))]
            text += "".join(f"v {u + tile} {v} 0\nvt {u} {v}\n" for u, v in places) + "f -4/-4 -3/-3 -2/-2 -1/-1\n"
    saved(tmp_path / "a.mtl", "newmtl skin\nmap_Kd skin.<UDIM>.png\n")
    build(saved(tmp_path / "a.obj", text), tmp_path / "out", triangles=20, maps="color")
    built = read_scene(tmp_path / "out/a.glb")
    (mesh,), (material,) = built.meshes, built.materials
    pixels = decode_image(material.base_color_texture.image)
    u, v = (at_corners(mesh, mesh.uv_sets[0]).reshape(-1, 3, 2).mean(axis=1) * len(pixels)).astype(int).T
    tiles = (mesh.positions[mesh.corners[::3], 0] > 1.5).astype(int)
    assert set(tiles) == {0, 1} and np.abs(pixels[v, u, :3] - np.array(colors)[tiles]).max() <= 2


def test_a_missing_tile_is_named(tmp_path):
    saved(tmp_path / "skin.1001.png", image_file([[0]]))
    scene = tiled_model(tmp_path, "map_Kd skin.<UDIM>.png", PLACES[:2])
    assert [each.name for each in scene.materials] == ["skin.1001", "skin.1002"]
    assert scene.warnings == ("The texture 'skin.1002.png' was not found, or is empty. Put it beside the model.",)


@pytest.mark.parametrize(("name", "places"), [("wood_1024.png", PLACES), ("skin.1002.png", PLACES[:1])])
def test_a_number_alone_makes_no_tiles(tmp_path, name, places):
    saved(tmp_path / name, image_file([[5]]))
    saved(tmp_path / "skin.1001.png", image_file([[6]]))
    (material,) = tiled_model(tmp_path, f"map_Kd {name}", places).materials
    assert colors_of(material) == [5] and material.base_color_texture.wrap == ("repeat", "repeat")


@pytest.mark.parametrize("suffix", ["exr", "hdr"])
def test_linear_colour_becomes_srgb_and_data_stays_as_it_is(tmp_path, suffix):
    assert oiio.ImageBuf(np.full((2, 2, 3), 0.25, np.float32)).write(str(tmp_path / f"a.{suffix}"))
    (material,) = tiled_model(tmp_path, f"map_Kd a.{suffix}\nmap_Pr a.{suffix}").materials
    assert np.divide(colors_of(material), 65_535) == pytest.approx([0.537] * 3, abs=0.003)
    assert decode_image(material.metallic_roughness_texture.image)[0, 0, 1] == 64
