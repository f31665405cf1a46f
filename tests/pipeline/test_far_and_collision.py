import numpy as np
import pytest
import trimesh
from built_assets import _matrix, blob, build, save
from heaps import stack
from shapes import box, mesh_of

from polykiln.core.scene import Node, Scene
from polykiln.formats.glb_writer import encode_glb
from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.geometry.triangulate import as_polymesh
from polykiln.pipeline.transforms import similarity


def prop(folder, *more):
    """A turned and scaled rock of radius about 2, at x = 5. Further nodes may show a box of side 3, mesh 1."""
    rock = Node("rock", None, similarity(2, np.array([5, 0, 0])) @ rotation_from_degrees((0, 30, 0)), 0)
    meshes = as_polymesh(mesh_of(*blob())), as_polymesh(box(size=(3, 3, 3)))
    (folder / "prop.glb").write_bytes(encode_glb(Scene((rock, *more), meshes), reorder=False).data)
    return folder / "prop.glb"


def stored_corners(asset, name):
    (primitive,) = asset.json["meshes"][asset.node(name)["mesh"]]["primitives"]
    return asset.accessor(primitive["attributes"]["POSITION"])[asset.accessor(primitive["indices"]).reshape(-1, 3)]


def test_a_heap_is_built_as_a_closed_proxy(tmp_path):
    heap = stack((6, 6, 6), spacing=1.01)
    asset = build(save(tmp_path / "heap.ply", heap.positions, heap.faces), tmp_path / "out", triangles=60, lods=2)
    assert [level["kind"] for level in asset.report["levels"]] == ["proxy", "mesh"]
    assert asset.welded().is_watertight and asset.report["levels"][0]["surface_distance"]["mean"] < 0.002


def test_a_lower_proxy_has_its_own_material(tmp_path):
    heap = stack((6, 6, 6), spacing=1.01)
    source = save(tmp_path / "heap.ply", heap.positions, heap.faces)
    asset = build(source, tmp_path / "out", triangles=[3000, 60], lods=2, texture_size=256)
    assert [(level["kind"], level["maps"]) for level in asset.report["levels"]] == [
        ("mesh", "shared"),
        ("proxy", "own"),
    ]
    assert asset.materials_at(0) != asset.materials_at(1)


@pytest.mark.parametrize("wanted", ["box", "hull"])
def test_collision_holds_the_model_and_is_not_drawn(tmp_path, wanted):
    asset = build(prop(tmp_path), tmp_path / "out", collision=wanted, height=1, pivot="base", rotate=(10, 0, 0))
    assert len(asset.corners()) == asset.report["levels"][0]["triangles"] == 200
    assert [asset.json["nodes"][node]["name"] for node in asset.json["scenes"][1]["nodes"]] == ["UCX_rock_00"]
    assert len(asset.json["materials"]) == 1
    corners = trimesh.transform_points(
        stored_corners(asset, "UCX_rock_00").reshape(-1, 3), _matrix(asset.node("UCX_rock_00"))
    )
    assert np.array([corners.min(0), corners.max(0)]) == pytest.approx(asset.bounds(), abs=1e-5)
    assert asset.report["collision"]["shapes"][0]["triangles"] == len(corners) // 3


def test_a_sources_collision_and_sockets_pass_through(tmp_path):
    at_rock = similarity(2, np.array([5, 0, 0]))
    more = Node("UCX_rock_00", None, at_rock, 1), Node("SOCKET_top", 0, similarity(1, np.array([0, 1, 0])))
    options = {"height": 1, "pivot": "base", "rotate": (0, 0, 90), "collision": "box", "no_cache": None}
    plain = build(prop(tmp_path), tmp_path / "plain", **options, cache_dir=tmp_path / "cache")
    source = prop(tmp_path, *more)
    for size in (32, 64):  # the second build takes the source from the cache
        asset = build(source, tmp_path / "out", **options, texture_size=size, cache_dir=tmp_path / "cache")
        assert np.array_equal(asset.bounds("rock"), plain.bounds())
        assert asset.report["levels"][0]["triangles"] == 200
        cube = box(size=(3, 3, 3))
        assert np.array_equal(stored_corners(asset, "UCX_rock_00"), cube.positions[cube.faces])
        rock = _matrix(asset.node("rock"))
        half = 1.5 * np.linalg.norm(rock[:3, 0])
        assert asset.bounds("UCX_rock_00") == pytest.approx(rock[:3, 3] + [[-half], [half]], abs=1e-5)
        assert asset.node("SOCKET_top")["translation"] == [0, 1, 0]
        assert asset.report["collision"]["shapes"][0]["name"] == "UCX_rock_01"


def test_an_impostor_is_the_last_level_of_all_parts(tmp_path):
    source = prop(tmp_path, Node("crate", mesh=1))
    asset = build(source, tmp_path / "out", impostor=True, lods=2, pivot="center")
    *_, before, last = asset.report["levels"]
    assert last["kind"] == "impostor" and last["switch_distance"] > before["switch_distance"] > 0
    ((primitive, name, world_from_mesh),) = asset.primitives(2)
    material = asset.json["materials"][primitive["material"]]
    assert name == "rock" and material["alphaMode"] == "MASK"
    assert asset.pixels(material["normalTexture"]).shape == (288, 288, 4)

    described = asset.json["meshes"][asset.node("rock_LOD2")["mesh"]]["extras"]["polykiln_impostor"]
    assert (described["version"], described["layout"], described["grid"]) == (1, "octahedral", 9)
    world_from_impostor = world_from_mesh @ np.reshape(described["mesh_from_impostor"], (4, 4)).T
    radius = np.linalg.norm(asset.corners(), axis=2).max() * 32 / 28
    assert world_from_impostor == pytest.approx(np.diag([radius] * 3 + [1]), abs=0.1)


def test_a_merge_fuses_a_heap_of_parts_and_keeps_what_was_set_aside(tmp_path):
    places = np.indices((5, 5, 5)).reshape(3, -1).T * 0.505
    crates = [Node(f"crate{index}", None, similarity(1, place), 0) for index, place in enumerate(places)]
    more = (
        Node("UCX_heap_00", 7, similarity(9, np.zeros(3)), 0),
        Node("SOCKET_top"),
        Node("flag", len(crates) + 1, mesh=0),
    )
    (tmp_path / "heap.glb").write_bytes(encode_glb(Scene((*crates, *more), (as_polymesh(box()),)), reorder=False).data)
    asset = build(tmp_path / "heap.glb", tmp_path / "out", triangles=60, merge=True, collision="hull")
    assert asset.report["levels"][0]["kind"] == "proxy" and asset.report["levels"][0]["triangles"] <= 60
    assert asset.bounds("heap") == pytest.approx(np.array([[-0.25] * 3, [2.27] * 3]), abs=0.05)
    assert asset.bounds("UCX_heap_00") == pytest.approx(places[7] + [[-2.25], [2.25]], abs=1e-5)
    assert asset.node("SOCKET_top") and "mesh" in asset.node("UCX_heap_01")
