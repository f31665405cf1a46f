import pytest
from bad_files import textured_fbx, textured_gltf, textured_usd
from model_files import colors_of, image_file, read, saved

OBJ = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n"
NAMES = {
    "an accent that macOS stored apart": ("Caf\u00e9.png", "cafe\u0301.png"),
    "Japanese spaces, and those of a macOS screenshot": ("\u6728\u3000a\u202fb\u00a0c.png",) * 2,
}


@pytest.mark.parametrize("suffix", ["obj", "glb", "fbx", "usda"])
@pytest.mark.parametrize("kind", NAMES)
def test_a_texture_is_found_in_any_script(tmp_path, kind, suffix):
    named, stored = NAMES[kind]
    saved(tmp_path / stored, image_file([[7]]))
    saved(tmp_path / "a.mtl", f"newmtl m\nmap_Kd {named}\n")
    files = {"obj": OBJ, "glb": textured_gltf(named).glb(), "fbx": textured_fbx(named), "usda": textured_usd(named)}
    scene = read(tmp_path / f"a.{suffix}", files[suffix])
    assert not scene.warnings and colors_of(scene.materials[0]) == [7]
