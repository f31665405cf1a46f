from dataclasses import replace

import numpy as np
import pytest
from displaced_models import layer, noisy_ball, patterns, scene_of
from scipy.spatial import KDTree
from shapes import edge_uses, mesh_of

from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, Shell
from polykiln.core.patches import WHOLE, lattice, lattice_triangles
from polykiln.formats.glb_writer import Compression, encode_glb
from polykiln.formats.images import decode_image
from polykiln.formats.reading import read_scene
from polykiln.geometry.displacing import DisplacedSurface, warped
from polykiln.geometry.polygons import rewound
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.pipeline.transforms import transformed

TRIANGLE = mesh_of(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0]],
    [[0, 1, 2]],
    normals=Attribute(np.float32([[0, 0, 1]] * 3)),
    tangents=Attribute(np.float32([[1, 0, 0, -1]] * 3)),
    uv_sets=(Attribute(np.float32([[0, 0], [1, 0], [0, 1]])),),
)
RAMP = layer([[[0], [65535]]], scale=2, bias=1)


def point(mesh, *layers):
    surface = DisplacedSurface(mesh, [Material(displacements=layers)], decode_image)
    return surface.points(np.array([0]), np.array([[0.25, 0.5, 0.25]]))[0]


def sampled(mesh, materials, weights):
    faces = np.arange(len(mesh.faces)).repeat(len(weights))
    return DisplacedSurface(mesh, materials, decode_image).points(faces, np.tile(weights, (len(mesh.faces), 1)))


def inner_points(mesh, materials):
    """Which corner comes first does not matter to them, nor which face owns an edge."""
    weights = lattice(7)
    return sampled(mesh, materials, weights[(weights > 0).all(axis=1)] / 7)


def gap(first, second):
    return KDTree(first).query(second)[0].max()


def test_a_height_follows_the_normal_or_the_direction_within_its_bounds():
    assert point(TRIANGLE, RAMP) == pytest.approx([0.5, 0.25, 2])
    directions = np.float32([[1, 0, 3]] * 3)
    assert point(replace(TRIANGLE, shell=Shell(directions)), RAMP) == pytest.approx([2.5, 0.25, 6])
    bounded = replace(TRIANGLE, shell=Shell(directions, np.float32([[0, 1], [0, 2], [0, 1]])))
    assert point(bounded, RAMP) == pytest.approx([2, 0.25, 4.5])
    assert point(bounded, RAMP, RAMP) == pytest.approx([4, 0.25, 10.5])


def test_a_vector_is_in_the_tangent_frame_and_grows_with_the_directions():
    vector = layer([[[65535, 13107, 0]]], scale=5, bias=-2, is_vector=True)
    assert point(TRIANGLE, vector) == pytest.approx([3.5, 1.25, -2])
    assert point(replace(TRIANGLE, shell=Shell(np.float32([[0, 0, 2]] * 3))), vector) == pytest.approx([6.5, 2.25, -4])


def test_a_pattern_moves_the_lattice_and_is_linear_between():
    (pattern,), even, triangles = patterns(1), lattice(8) / 8, lattice_triangles(8)
    shares = np.array([0.2, 0.5, 0.3])
    points = np.concatenate([even, shares @ even[triangles]])
    moved = warped(pattern[None], np.zeros(len(points), int), points)
    assert moved * WHOLE == pytest.approx(np.concatenate([pattern, shares @ pattern[triangles]]))


@pytest.mark.parametrize("has_shell", [True, False])
@pytest.mark.parametrize("segments", [1, 5, 8])
def test_seams_and_material_borders_are_closed_to_the_bit(has_shell, segments):
    mesh, materials = noisy_ball(has_shell=has_shell)
    points = sampled(mesh, materials, lattice(segments) / segments)
    numbers = np.unique(points, axis=0, return_inverse=True)[1].reshape(len(mesh.faces), -1)
    assert (edge_uses(numbers[:, lattice_triangles(segments)].reshape(-1, 3)) == 2).all()


def test_a_plain_material_holds_its_edges_in_place():
    mesh, (displaced, _) = noisy_ball()
    points = sampled(mesh, [displaced, Material()], np.eye(3)).reshape(-1, 3, 3)
    is_held = np.isin(mesh.faces, mesh.faces[mesh.material_ids == 1])
    assert np.array_equal(points[is_held], mesh.positions[mesh.faces[is_held]])


def test_the_surface_follows_a_scaled_mirror():
    mesh, materials = noisy_ball()
    mirrored = transformed(mesh, np.diag([-3.0, 3, 3, 1]))
    assert gap(inner_points(mesh, materials) * [-3, 3, 3], inner_points(mirrored, materials)) < 1e-5
    assert gap(inner_points(mesh, materials), inner_points(triangulate(rewound(as_polymesh(mesh))), materials)) < 1e-5


@pytest.mark.parametrize("has_shell", [True, False])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_glb_keeps_the_surface(tmp_path, has_shell, is_compressed):
    mesh, materials = noisy_ball(has_shell=has_shell)
    compression = Compression(quantize=is_compressed, meshopt=is_compressed)
    (tmp_path / "a.glb").write_bytes(encode_glb(scene_of(mesh, materials), reorder=True, compression=compression).data)
    scene = read_scene(tmp_path / "a.glb")
    (index,) = (index for index, node in enumerate(scene.nodes) if node.mesh is not None)
    again = transformed(triangulate(scene.meshes[0]), scene.scene_from_nodes()[index])
    assert not scene.warnings
    assert gap(inner_points(mesh, materials), inner_points(again, scene.materials)) < (2e-4 if is_compressed else 1e-6)
    assert sorted(again.patches.errors.tolist()) == sorted(mesh.patches.errors.tolist())


def spoiled(mesh, fault):
    patches, shell = mesh.patches, mesh.shell
    return {
        "reversed": replace(mesh, shell=Shell(shell.directions, shell.bounds[:, ::-1])),
        "direction": replace(mesh, shell=Shell(shell.directions * np.nan)),
        "negative": replace(mesh, patches=replace(patches, errors=-patches.errors)),
        "off its edge": replace(mesh, patches=replace(patches, patterns=np.roll(patches.patterns, 1, axis=1))),
    }.get(fault, mesh)


@pytest.mark.parametrize("fault", ["reversed", "direction", "negative", "off its edge", "version 2", "neither"])
def test_damaged_displacement_is_refused(tmp_path, fault):
    mesh, materials = noisy_ball()
    data = encode_glb(scene_of(spoiled(mesh, fault), materials), reorder=False).data
    before, after = {"version 2": (b'"version":1', b'"version":2'), "neither": (b'"vector"', b'"victor"')}.get(
        fault, (b"glTF", b"glTF")
    )
    (tmp_path / "a.glb").write_bytes(data.replace(before, after))
    with pytest.raises(PolykilnError, match=fault):
        read_scene(tmp_path / "a.glb")
