from dataclasses import replace

import numpy as np
import pytest
from shapes import box

from polykiln.core.material import Image, Material, Texture
from polykiln.core.scene import Node, Scene
from polykiln.geometry.triangulate import as_polymesh
from polykiln.pipeline.options.collision import COLLISION
from polykiln.pipeline.records import decode, encode
from polykiln.pipeline.set_aside import put_back, set_aside

BOX = as_polymesh(box())


def scene_with(*nodes, **fields):
    return Scene((Node("crate", mesh=0), *nodes), (BOX,), **fields)


@pytest.mark.parametrize(
    "name",
    ["UCX_crate_00", "UBX_a", "USP_a", "UCP_a", "ucx_a", "kit:UCX_a", "a-colonly", "a-convcolonly.001", "SOCKET_lid"],
)
def test_these_names_are_set_aside(name):
    left, aside = set_aside(scene_with(Node(name, mesh=0)))
    assert [(node.name, node.mesh) for node in left.nodes] == [("crate", 0), (name, None)]
    assert aside.nodes == (1,)


@pytest.mark.parametrize("name", ["crate-col", "socket_wall", "Socket_2", "CUSP_a", "colonly"])
def test_these_are_part_of_the_model(name):
    left, aside = set_aside(scene_with(Node(name, mesh=0)))
    assert left.nodes[1].mesh == 0 and aside.nodes == ()


def test_a_collision_group_takes_its_meshes_but_a_socket_does_not():
    nodes = Node("UCX_crate"), Node("shape", 1, mesh=0), Node("SOCKET_hand"), Node("sword", 3, mesh=0), Node("spawn")
    _, aside = set_aside(scene_with(*nodes))
    assert [held.node for held in aside.meshes] == [2]
    assert aside.nodes == (1, 2, 3, 5)


def test_a_file_of_collision_alone_is_the_model():
    assert set_aside(Scene((Node("UCX_crate", mesh=0),), (BOX,)))[0].nodes[0].mesh == 0


def test_a_mesh_comes_back_as_it_was_through_the_cache_without_textures():
    wood = Material(name="wood", base_color_texture=Texture(Image("wood", b"png")))
    left, aside = set_aside(scene_with(Node("UCX_crate", mesh=0, extras={"a": 1}), materials=(wood,)))
    stored = decode(memoryview(b"".join(encode(aside))))
    restored = put_back(replace(left, materials=(Material(name="baked"),)), stored, np.eye(4))
    mesh = restored.meshes[restored.nodes[1].mesh]
    assert np.array_equal(mesh.positions, BOX.positions) and np.array_equal(mesh.corners, BOX.corners)
    assert [restored.materials[each] for each in set(mesh.material_ids)] == [Material(name="wood")]


def test_vertices_take_what_their_node_does_not():
    left, aside = set_aside(scene_with(Node("UCX_crate", mesh=0)))
    restored = put_back(left, aside, np.diag([2.0, 1, 1, 1]))
    assert np.ptp(restored.meshes[restored.nodes[1].mesh].positions, axis=0).tolist() == [1, 0.5, 0.5]


@pytest.mark.parametrize("value", ["convex", "convex:0", "convex:65", "convex:2\n", "sphere", 3])
def test_a_bad_collision_value_names_the_good_ones(value):
    with pytest.raises(ValueError, match="box, hull, mesh, or convex:N"):
        COLLISION.parse(value)
