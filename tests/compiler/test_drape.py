from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from shapes import box, joined, mesh_of, sheet, sphere, torus

from polykiln.compiler.bake.filtering import LINEAR, SRGB
from polykiln.compiler.drape import bake_vertices, drape
from polykiln.core.material import Image, Texture
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import using_threads
from polykiln.geometry.texture_sampling import sample_texture


@mock.patch("polykiln.compiler.drape.stage.PROXY_TRIANGLES", 400)
def draped(mesh, most_left_out=1000):
    return drape(mesh, texture_size=256, most_left_out=most_left_out, follows_vertices=True)


def square(low, high, colors):
    uvs = np.float32([[low, low], [low, high], [high, high], [high, low]])
    mesh = mesh_of(np.c_[uvs, [0] * 4], [[0, 1, 2], [0, 2, 3]], uv_sets=(Attribute(uvs),))
    return mesh, Attribute(np.float32(colors))


def test_a_ramp_is_baked_at_the_texels_centres():
    mesh, ramp = square(0, 1, [[0, 0, 1], [0, 1, 1], [1, 1, 1], [1, 0, 1]])
    (image,) = bake_vertices(mesh, [(ramp, LINEAR)], 64)
    expected = np.rint((np.arange(64) + 0.5) / 64 * 255)
    assert (image[:, :, 0] == expected).all() and (expected == image[:, :, 1].T).all() and image[:, :, 2].min() == 255


@pytest.mark.parametrize("side", [0.25, 1e-4])
def test_colour_is_stored_as_srgb_and_fills_the_gutters_however_small_its_chart(side):
    mesh, grey = square(0.5, 0.5 + side, [[0.5, 0.0, 1.0]] * 4)
    assert (bake_vertices(mesh, [(grey, SRGB)], 64)[0] == [188, 0, 255]).all()


def test_a_folded_face_gives_way():
    mesh, _ = square(0, 1, [[0]] * 4)
    mesh = replace(mesh, faces=np.vstack([mesh.faces[:, ::-1], mesh.faces]))
    values = Attribute(np.float32([[0], [1]]), np.int32([[0] * 3] * 2 + [[1] * 3] * 2))
    assert bake_vertices(mesh, [(values, LINEAR)], 32)[0].min() == 255


def shell():
    """Its two walls are nearer to each other than the reduced copy is to either."""
    inner = sphere(3, 0.2495)
    return joined(sphere(4), replace(inner, faces=inner.faces[:, ::-1].copy()))


SOURCES = {
    "torus": lambda: torus(96, 48),
    "box": lambda: box(4),
    "open sheet": lambda: sheet(48, lambda x, y: 0.03 * np.sin(25 * x) * np.cos(20 * y)),
    "thin shell": shell,
    "with specks": lambda: joined(sphere(4), *(sphere(0, 0.002, (0.252, 0.01 * at, 0)) for at in range(5))),
    "low poly": box,
}


@pytest.mark.parametrize("name", SOURCES)
def test_every_face_reads_back_what_was_baked_from_it(name):
    mesh = SOURCES[name]()
    uvs = draped(mesh).uvs
    corners = mesh.positions[mesh.faces]
    outward = np.vecdot(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), corners[:, 0]) > 0
    values = np.c_[mesh.positions + 0.5, np.zeros(len(mesh.positions))].astype(np.float32)
    values[mesh.faces[outward & (name == "thin shell") | (np.arange(len(outward)) >= 5120) & ("specks" in name)], 3] = 1
    (image,) = bake_vertices(replace(mesh, uv_sets=(uvs,)), [(Attribute(values), LINEAR)], 256)
    laid = uvs.values[uvs.rows(mesh.faces)]
    found = sample_texture(Texture(Image("")), image, laid.mean(axis=1), srgb=False)
    assert np.abs(found - values[mesh.faces].mean(axis=1)).max() < 0.02
    (x, y), (other_x, other_y) = (laid[:, 1:] - laid[:, :1]).transpose(1, 2, 0)
    assert (x * other_y - y * other_x >= 0).mean() < 0.01 and 0 < laid.min() < laid.max() < 1


def test_seams_are_short_and_do_not_depend_on_the_threads():
    mesh = torus(96, 48)
    uvs = draped(mesh).uvs
    with using_threads(1):
        again = draped(mesh).uvs
    assert np.array_equal(uvs.values, again.values) and np.array_equal(uvs.indices, again.indices)
    assert len(np.unique(uvs.indices)) < 1.2 * len(mesh.positions)


def test_too_many_specks_get_no_atlas():
    assert draped(SOURCES["with specks"](), most_left_out=99) is None
