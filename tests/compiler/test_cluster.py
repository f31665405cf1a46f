import functools
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from built_assets import blob
from hierarchies import assert_sound, clustered, morphed_cut, open_edges, points_of, random_cuts, root_triangles
from hypothesis import assume, given
from hypothesis import strategies as st
from shapes import box, edge_uses, joined, mesh_of, sheet, sphere, torus

from polykiln import PolykilnError
from polykiln.compiler.cluster.splitting import split_points
from polykiln.core.material import Image, Material, Texture
from polykiln.core.mesh import Attribute
from polykiln.core.scene import Node, Scene
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.cuts import cut
from polykiln.geometry.triangulate import as_polymesh
from polykiln.measure.distance import surface_distance
from polykiln.pipeline.stream.models import clustered_levels, clustered_mesh

TEXTURE = Texture(Image("white", pixels=np.full((2, 2, 3), 255, np.uint8)))


def scene_of(mesh, *materials):
    return Scene((Node(mesh=0),), (as_polymesh(mesh),), materials)


def patchwork():
    """A closed ball in 64 UV charts, three materials and two colours."""
    mesh = sphere(4)
    centres = mesh.positions[mesh.faces].mean(axis=1)
    charts = np.floor((centres + 0.25) * 8).astype(np.int32) @ [16, 4, 1]
    corners = np.arange(mesh.faces.size, dtype=np.int32).reshape(-1, 3)
    uvs = (mesh.positions[mesh.faces][:, :, :2] + charts[:, None, None]).astype(np.float32).reshape(-1, 2)
    colors = Attribute(np.eye(3, dtype=np.float32), np.repeat((centres[:, :1] > 0.05).astype(np.int32), 3, axis=1))
    mesh = replace(mesh, uv_sets=(Attribute(uvs, corners),), colors=colors, material_ids=(charts % 3).astype(np.int32))
    return scene_of(mesh, Material(base_color_texture=TEXTURE), Material(normal_texture=TEXTURE), Material())


def urchin():
    mesh = sphere(4)
    mesh.positions[:42] *= 2
    return mesh


def crescent():
    """A flat sheet, whose hollow border could grow at no distance from any of its own points."""
    mesh = sheet(40)
    return mesh.take_faces(np.linalg.norm(mesh.positions[mesh.faces].mean(axis=1) - (0.1, 0, 0), axis=1) > 0.2)


def leaves():
    random = np.random.default_rng(1)
    corners = random.random((3000, 1, 3)) + 0.02 * random.random((3000, 3, 3))
    return mesh_of(corners.reshape(-1, 3), np.arange(9000).reshape(-1, 3))


def crates():
    places = np.random.default_rng(2).random((250, 3))
    return joined(*(box(0, (0.3, 0.01, 0.04), place) for place in places))


def pole():
    disc = trimesh.creation.cylinder(0.3, 0.1, sections=700)
    return mesh_of(disc.vertices, disc.faces)


CLOSED = {
    "blob": lambda: scene_of(mesh_of(*blob(5))),
    "torus": lambda: scene_of(torus(96, 48)),
    "box": lambda: scene_of(box(4)),
    "urchin": lambda: scene_of(urchin()),
    "crates": lambda: scene_of(crates()),
    "pole": lambda: scene_of(pole()),
    "patchwork": patchwork,
}
SCENES = CLOSED | {"crescent": lambda: scene_of(crescent()), "leaves": lambda: scene_of(leaves())}


@functools.cache
def model_of(name):
    return clustered(SCENES[name]())


@pytest.mark.parametrize("name", SCENES)
def test_pages_nest_and_morph_into_their_parents_down_to_a_small_root(name):
    model = model_of(name)
    assert_sound(model)
    assert 0 < root_triangles(model) <= 16


@pytest.mark.parametrize("name", CLOSED)
def test_any_cut_of_a_closed_model_is_watertight_at_any_morph(name):
    assert [open_edges(mesh) for mesh in random_cuts(model_of(name), 12)] == [0] * 12


def test_a_page_alone_is_seen_to_leak():
    page = model_of("blob").read_page(-1)
    assert open_edges(mesh_of(page.positions, page.triangles)) > 0


def test_a_smooth_solid_stays_a_manifold():
    for mesh in random_cuts(model_of("blob"), 6):
        assert set(edge_uses(points_of(mesh.positions[mesh.faces]))) == {2}


@pytest.mark.parametrize("name", ["blob", "urchin", "crescent", "crates", "leaves"])
def test_errors_are_neither_understated_nor_inflated(name):
    model = model_of(name)
    source, errors = cut(model), model.hierarchy.errors[1:]
    bvh, shares = build_bvh(source.positions, source.faces), []
    for error in np.geomspace(np.median(errors), errors.max(), 4):
        shares.append(surface_distance(source.positions, source.faces, bvh, cut(model, error * 1.001)).max / error)
    assert 0.5 < max(shares) < 2


def test_levels_halve_in_full_clusters():
    pages = model_of("blob").hierarchy
    assert pages.triangle_counts.sum() < 2.1 * 20_480
    assert pages.triangle_counts.sum() / pages.cluster_counts.sum() > 120


def test_the_finest_cut_is_the_source_with_its_attributes():
    scene, model = patchwork(), model_of("patchwork")
    mesh, source = cut(model), scene.meshes[0]
    assert model.attributes == {"uvs", "colors", "tangents"} and model.materials == scene.materials
    assert np.array_equal(np.bincount(mesh.material_ids), np.bincount(source.material_ids))
    charts = mesh.uv_sets[0].values - mesh.positions[:, :2]
    assert np.abs(charts - np.rint(charts)).max() < 1e-4


def test_no_triangle_takes_uvs_from_two_charts():
    model = model_of("patchwork")
    for error in model.hierarchy.errors[1:]:
        mesh = cut(model, error)
        assert np.ptp(mesh.uv_sets[0].values[mesh.faces], axis=1).max() < 0.6


def test_paint_keeps_triangles_on_a_flat_sheet():
    flat = sheet(48)
    spot = np.linalg.norm(flat.positions, axis=1, keepdims=True) < 0.1
    painted = replace(flat, colors=Attribute(np.repeat(spot, 3, axis=1).astype(np.float32)))
    plain, kept = (cut(clustered(scene_of(mesh)), 0.004) for mesh in (flat, painted))
    assert len(plain.faces) <= 16
    is_bright, radii = (
        kept.colors.values[kept.faces, 0].mean(axis=1) > 0.5,
        np.linalg.norm(kept.positions[kept.faces].mean(axis=1), axis=1),
    )
    assert is_bright.any() and radii[is_bright].max() < 0.12 and radii[~is_bright].min() > 0.08


def test_a_bevels_shading_does_not_spread_over_the_plate_round_it():
    """A smooth dome stands on a square, behind one thin loop that holds the square's normals upright."""
    turns = (np.arange(32) + 0.5) * np.pi / 16
    around, tilts = np.stack([np.cos(turns), np.sin(turns), 0 * turns], axis=1), np.linspace(1, 0.1, 7)[:, None, None]
    dome = around * np.sin(tilts) + np.cos(tilts) * [0, 0, 1]
    corners = [[1.3, 1.3, 0], [-1.3, 1.3, 0], [-1.3, -1.3, 0], [1.3, -1.3, 0]]
    positions = np.concatenate([0.86 * around, (dome - dome[0, 0] * [0, 0, 1]).reshape(-1, 3), corners])
    normals = np.concatenate([[[0, 0, 1]] * 32, dome.reshape(-1, 3), [[0, 0, 1]] * 4]).astype(np.float32)
    faces = [[256 + at // 8, (at + 1) % 32, at] for at in range(32)]
    faces += [[256 + side, 256 + (side + 1) % 4, 8 * (side + 1) % 32] for side in range(4)]
    for at in range(7 * 32):
        beside = at - at % 32 + (at + 1) % 32
        faces += [[at, beside, beside + 32], [at, beside + 32, at + 32]]
    model = clustered_mesh(mesh_of(positions, faces, normals=Attribute(normals)), [Material()])

    mesh = cut(model, 0.03)
    on_plate = mesh.faces[(np.linalg.norm(mesh.positions, axis=1) > 1.5)[mesh.faces].any(axis=1)]
    areas = trimesh.triangles.area(mesh.positions[on_plate])
    degrees = np.degrees(np.arccos(mesh.normals.values[on_plate, 2].clip(-1, 1))).mean(axis=1)
    assert len(mesh.faces) <= len(faces) // 2 and np.average(degrees, weights=areas) < 1


@given(st.integers(0, 2**32 - 1), st.integers(5, 60), st.integers(5, 200))
def test_a_tangle_of_tetrahedra_on_few_points_stays_sound_and_closed(seed, points, count):
    """They share edges and faces, lie flat and repeat, and each corner has its own normal."""
    random = np.random.default_rng(seed)
    positions = np.unique(random.integers(0, 5, (points, 3)), axis=0)
    assume(len(positions) >= 4)
    corners = np.array([random.choice(len(positions), 4, replace=False) for _ in range(count)])
    faces = corners[:, [[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]]].reshape(-1, 3)
    normals = Attribute(np.eye(3, dtype=np.float32), random.integers(0, 3, faces.shape, np.int32))
    materials = random.integers(0, 1 + seed % 12, len(faces), np.int32)
    model = clustered_mesh(mesh_of(positions, faces, normals=normals, material_ids=materials), [Material()] * 12)
    assert_sound(model)
    assert not any(open_edges(morphed_cut(model, error * 0.9)) for error in model.hierarchy.errors[1:])


def test_one_triangle_among_rubbish_is_a_root():
    positions = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [np.nan, 0, 0]]
    model = clustered(scene_of(mesh_of(positions, [[0, 1, 2], [0, 1, 3], [1, 1, 2]])))
    assert model.hierarchy.triangle_counts.tolist() == [1]
    assert np.allclose(model.read_page(0).normals, [0, 0, 1])
    with pytest.raises(PolykilnError, match="no face"):
        clustered(scene_of(mesh_of(positions, [[1, 1, 2]])))


def test_levels_are_placed_by_their_nodes_and_share_the_origin():
    moved = np.eye(4)
    moved[0, 3] = 5
    meshes = as_polymesh(sphere(2)), as_polymesh(box())
    scene = Scene((Node(mesh=0, lods=(1,), parent_from_node=moved),), meshes, origin=np.array([0.0, 1e6, 0.0]))
    levels = clustered_levels(scene)
    assert [len(cut(level).faces) for level in levels] == [320, 12]
    for level in levels:
        assert np.allclose(level.box, [[4.75, -0.25, -0.25], [5.25, 0.25, 0.25]]) and level.origin[1] == 1e6


def test_points_on_a_line_split_into_even_runs_of_one_kind():
    places = np.random.default_rng(0).permutation(30)
    points = np.outer(places, [1, 2, 0]).astype(np.float32)
    order, sizes = split_points(points, 8, (places >= 21).astype(np.int32))
    runs = sorted(sorted(run.tolist()) for run in np.split(places[order], np.cumsum(sizes)[:-1]))
    assert runs[:3] == [list(range(start, start + 7)) for start in (0, 7, 14)]
    assert sorted(map(len, runs[3:])) == [4, 5] and runs[3] + runs[4] == list(range(21, 30))
