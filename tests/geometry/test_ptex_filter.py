from dataclasses import replace

import numpy as np
import pytest
from opensubdiv_oracle import cage, grid
from ptex_files import cut_cube, even_sizes, image_on, mixed_sizes, noise, on_edges, points_at, texel_places
from scipy.ndimage import map_coordinates

from polykiln.core.mesh import Rules
from polykiln.formats.ptex.fitting import stated_neighbours
from polykiln.geometry.ptex.atlas import pack
from polykiln.geometry.ptex.filtering import Filter
from polykiln.geometry.ptex.mips import mips_of
from polykiln.geometry.ptex.neighbours import link_faces
from polykiln.geometry.ptex.refining import on_polygons


def greatest_seam(mesh, image):
    one, other = on_edges(mesh)
    return np.abs(Filter(image).at(*one) - Filter(image).at(*other)).max()


def test_a_quad_names_the_first_subface_along_its_edge():
    mesh = cage([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (2, 0.5, 0)], [(0, 1, 2, 3), (1, 4, 2)])
    faces, edges = stated_neighbours(link_faces(mesh))
    assert faces.tolist() == [[-1, 1, -1, -1], [-1, 2, 3, 0], [-1, 3, 1, -1], [0, 1, 2, -1]]
    assert edges.tolist() == [[0, 3, 0, 0], [0, 2, 1, 1], [0, 2, 1, 0], [1, 2, 1, 0]]


@pytest.mark.parametrize("faces", [[(0, 1, 2, 3), (0, 1, 4, 5)], [(0, 1, 2, 3), (1, 0, 4, 5), (1, 0, 6, 7)]])
def test_fins_and_flipped_faces_are_borders(faces):
    assert (link_faces(cage(np.zeros((8, 3)), faces)) == -1).all()


@pytest.mark.parametrize("seed", range(5))
def test_faces_of_any_sizes_agree_on_their_edges(seed):
    mesh = cut_cube()
    sizes = mixed_sizes(mesh, seed)
    image = image_on(mesh, sizes, noise(sizes, seed=seed))
    assert greatest_seam(mesh, image) < 1e-3
    assert greatest_seam(mesh, replace(image, links=np.full_like(image.links, -1))) > 100


def test_texels_keep_their_values_at_their_middles():
    sizes = mixed_sizes(cut_cube())
    image = image_on(cut_cube(), sizes, noise(sizes, dtype=np.uint16))
    np.testing.assert_allclose(Filter(image).at(*texel_places(sizes)), image.texels, atol=0.01)


def test_equal_faces_filter_as_one_image_however_they_are_turned():
    points, quads = grid(3)
    mesh, random = cage(points, [np.roll(quad, turn) for turn, quad in enumerate(quads)]), np.random.default_rng(0)
    whole, sizes = random.integers(256, size=(12, 12)).astype(np.uint8), even_sizes(mesh, 2)
    columns, rows = (12 * points_at(mesh, *texel_places(sizes))[:, :2]).astype(int).T
    faces, places = random.integers(9, size=5000), random.random((5000, 2))
    at = 12 * points_at(mesh, faces, places)[:, [1, 0]].T - 0.5
    values = Filter(image_on(mesh, sizes, whole[rows, columns, None])).at(faces, places)
    np.testing.assert_allclose(values[:, 0], map_coordinates(whole * 1.0, at, order=1, mode="nearest"), atol=0.01)


def test_an_atlas_samples_as_the_filter_does():
    mesh, random = cage(*grid(3)), np.random.default_rng(0)
    sizes = even_sizes(mesh, 3)
    image, atlas = image_on(mesh, sizes, noise(sizes, 1)), pack(sizes)
    pixels, faces, places = atlas.painted(image), random.integers(9, size=5000), random.random((5000, 2))
    sampled = map_coordinates(pixels[..., 0] * 1.0, atlas.uvs(faces, places).T[::-1] * atlas.side - 0.5, order=1)
    np.testing.assert_allclose(sampled, Filter(image).at(faces, places)[:, 0], atol=0.01)


def test_faces_of_any_sizes_come_back_out_of_an_atlas():
    sizes = mixed_sizes(cut_cube(), most=6)
    image, atlas = image_on(cut_cube(), sizes, noise(sizes)), pack(sizes)
    assert np.array_equal(atlas.cut(atlas.painted(image)), image.texels)


def test_mips_average_colour_as_light():
    mesh, sizes = cage(*grid(1)), np.int32([[1, 1]])
    mips = mips_of(image_on(mesh, sizes, np.uint8([[0] * 3, [255] * 3] * 2)), is_color=True)
    assert mips.log_sizes[-1].tolist() == [[0, 0]] and mips.texels[mips.starts[-1, 0]].tolist() == [188] * 3


@pytest.mark.parametrize("levels", [0, 3])
def test_refined_corners_know_their_places(levels):
    mesh = cut_cube(rules=Rules(holes=np.int32([1, 2])))
    fine = on_polygons(mesh, levels)
    expected = points_at(mesh, fine.faces.repeat(4), fine.places.reshape(-1, 2))
    np.testing.assert_allclose(fine.mesh.positions[fine.mesh.corners], expected, atol=1e-6)
    assert len(np.unique(fine.faces)) == 21 - 6
