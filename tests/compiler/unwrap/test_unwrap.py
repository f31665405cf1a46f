from dataclasses import replace

import numpy as np
import pytest
import shapes
import trimesh
from atlas_oracle import assert_sound, corner_ids, islands, scales, stretch, surface_areas, uv_areas, uv_corners
from shapes import mesh_of

from polykiln.compiler.unwrap import unwrap
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import using_threads
from polykiln.geometry.normals import shading_normals

TRIANGLE = mesh_of([[0, 0, 0], [3, 0, 0], [0, 3, 0]], [[0, 1, 2]])


def checked(mesh, size=2048, **options):
    result = unwrap(mesh, texture_size=size, **options)
    assert_sound(result, size)
    return result


def lumpy_ball(subdivisions=4, noise=0.0):
    ball = shapes.sphere(subdivisions)
    x, y, z = ball.positions.T * 20
    radii = 1 + 0.25 * np.sin(x) * np.sin(y + 1) * np.cos(z) + np.random.default_rng(1).normal(0, noise, len(x))
    return mesh_of(ball.positions * radii[:, None], ball.faces)


def test_one_triangle_fills_half_of_what_the_border_leaves():
    result = checked(TRIANGLE)
    assert result.used_share == pytest.approx((2044 / 2048) ** 2 / 2, rel=0.03)
    assert stretch(result.mesh) == pytest.approx(1, abs=1e-6)


def test_a_flat_square_is_one_upright_chart_that_fills_the_atlas():
    result = checked(shapes.sheet(8))
    assert result.charts == 1
    assert result.warnings == ()
    assert result.texels_per_unit == pytest.approx(2044 / 0.5, rel=1e-3)
    cells = (uv_corners(result.mesh) * 2048 - 2) / 2044 * 8
    assert np.allclose(cells, np.round(cells), atol=0.01)


def test_a_cube_with_hard_edges_is_six_squares_in_three_columns():
    cube = shapes.box()
    result = checked(replace(cube, normals=shading_normals(cube, 30)))
    assert result.charts == 6
    assert result.texels_per_unit == pytest.approx((2048 / 3 - 4) / 0.5, rel=1e-3)


def test_a_tube_unrolls_without_stretch():
    tube = trimesh.creation.cylinder(1, 3, 48)
    result = checked(mesh_of(tube.vertices, tube.faces[np.abs(tube.face_normals[:, 2]) < 0.5]))
    assert np.ptp(scales(result.mesh)) < 1e-3 * scales(result.mesh).mean()


def test_a_long_plank_is_cut_so_that_its_length_does_not_set_the_scale():
    plank = shapes.sheet(32).take_faces(np.arange(64))
    result = checked(plank)
    assert 4 <= result.charts <= 8
    assert result.used_share > 0.45  # whole, it would cover a sixteenth even on the diagonal


def test_the_surface_and_its_order_are_untouched():
    mesh = shapes.joined(shapes.torus(12, 8), shapes.box(center=(2, 0, 0)), as_parts=True)
    result = checked(mesh).mesh
    for name in ("positions", "faces", "part_ids"):
        assert np.array_equal(getattr(result, name), getattr(mesh, name))


@pytest.mark.parametrize("mesh", [lumpy_ball(), lumpy_ball(noise=0.012), shapes.torus()], ids=["ball", "scan", "torus"])
def test_curved_shapes_get_few_broad_even_charts_packed_tightly(mesh):
    result = checked(mesh)
    assert result.used_share > 0.78
    assert result.charts < 45
    assert np.bincount(islands(result.mesh)).min() >= 5
    assert corner_ids(result.mesh).max() < 1.3 * len(mesh.positions)
    assert stretch(result.mesh) < 1.05
    assert scales(result.mesh).min() * 2048 > 0.4 * result.texels_per_unit


def test_loose_parts_of_any_size_get_one_density():
    result = checked(shapes.joined(shapes.sphere(2, 1.0), shapes.sphere(2, 0.1, center=(3, 0, 0)))).mesh
    large, small = uv_areas(result).reshape(2, -1).sum(axis=1)
    assert large / small == pytest.approx(100, rel=0.05)


def test_no_hard_edge_lies_inside_a_chart():
    mesh = lumpy_ball(3, noise=0.06)
    mesh = replace(mesh, normals=shading_normals(mesh, 50))
    rows, chart = mesh.normals.indices, islands(checked(mesh).mesh)
    first, second = trimesh.Trimesh(mesh.positions, mesh.faces, process=False).face_adjacency.T
    is_hard = (rows[first][:, :, None] == rows[second][:, None]).sum(axis=(1, 2)) < 2
    assert is_hard.sum() > 100
    assert (chart[first] != chart[second])[is_hard].all()


def test_normals_that_are_repeated_for_each_corner_make_no_seams():
    mesh = shapes.sphere(2)
    normals = Attribute(4 * mesh.positions[mesh.faces.ravel()], np.arange(960, dtype=np.int32).reshape(-1, 3))
    assert np.array_equal(uv_corners(checked(replace(mesh, normals=normals)).mesh), uv_corners(checked(mesh).mesh))


@pytest.mark.parametrize(("size", "gutter"), [(128, 2), (1024, 2), (2048, 4), (3000, 5.859375), (8192, 16)])
def test_gutters_grow_with_the_texture_and_never_fall_below_two_texels(size, gutter):
    result = checked(shapes.torus(16, 8), size)
    assert result.gutter_texels == gutter
    assert result.warnings == ()


@pytest.mark.parametrize(("scale", "offset"), [(2.0**-30, 0), (2.0**30, 0), (1, 512)])
def test_size_and_place_do_not_matter(scale, offset):
    mesh = shapes.torus(24, 12)
    on_grid = np.round(mesh.positions * 4096) / 4096
    expected = checked(mesh_of(on_grid, mesh.faces))
    assert checked(mesh_of(on_grid * scale + offset, mesh.faces)).used_share == pytest.approx(expected.used_share)


def test_a_part_with_twice_the_detail_gets_four_times_the_texels():
    mesh = shapes.joined(shapes.sphere(2), shapes.sphere(2, center=(1, 0, 0)))
    result = checked(mesh, detail=np.repeat(np.float32([1, 2]), 320))
    plain, detailed = uv_areas(result.mesh).reshape(2, -1).sum(axis=1)
    assert detailed / plain == pytest.approx(4, rel=0.02)
    mean_density = 2048 * np.sqrt(result.used_share / surface_areas(mesh).sum())
    assert result.texels_per_unit == pytest.approx(mean_density, rel=1e-4)


def test_density_follows_detail_across_one_surface():
    mesh = shapes.sphere(4)
    detail = 1 + 1.6 * mesh.positions[mesh.faces, 1].mean(axis=1)
    density = np.sqrt(uv_areas(checked(mesh, detail=detail).mesh) / surface_areas(mesh))
    assert np.std(np.log(density / detail)) < 0.3 * np.std(np.log(detail))


def test_a_plain_patch_on_a_busy_surface_is_not_starved():
    mesh = shapes.joined(*(shapes.sphere(2, center=(x, 0, 0)) for x in range(4)))
    result = checked(mesh, detail=np.repeat(np.float32([0.4, 1, 1, 1]), 320))
    plain, *busy = uv_areas(result.mesh).reshape(4, -1).sum(axis=1)
    assert plain / np.mean(busy) == pytest.approx(0.6**2, rel=0.02)


def test_extreme_detail_starves_no_part():
    mesh = shapes.joined(shapes.sphere(2), shapes.sphere(2, center=(1, 0, 0)))
    result = checked(mesh, detail=np.repeat(np.float32([0, 1e9]), 320))
    plain, detailed = uv_areas(result.mesh).reshape(2, -1).sum(axis=1)
    assert detailed / plain == pytest.approx(16, rel=0.02)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_detail_that_says_nothing_gives_even_density(value):
    mesh = shapes.sphere(2)
    result = checked(mesh, detail=np.full(320, value, np.float32))
    assert np.array_equal(uv_corners(result.mesh), uv_corners(checked(mesh).mesh))


@pytest.mark.parametrize("atlases", [2, 3, 8])
def test_several_atlases_are_equally_full_at_one_density(atlases):
    mesh = lumpy_ball()
    result = checked(mesh, atlases=atlases)
    used = np.bincount(result.mesh.material_ids, uv_areas(result.mesh))
    assert len(used) == atlases
    assert used.min() > 0.65
    assert np.ptp(used) < 0.05
    assert stretch(result.mesh) < 1.05


def test_as_many_atlases_as_triangles_get_one_each():
    assert sorted(checked(shapes.box(), atlases=12).mesh.material_ids) == list(range(12))


def test_more_atlases_than_triangles_are_refused():
    with pytest.raises(PolykilnError, match="12 triangles cannot fill 13 atlases"):
        unwrap(shapes.box(), texture_size=2048, atlases=13)


def test_more_triangles_than_the_limit_are_refused_before_any_work():
    mesh = replace(TRIANGLE, faces=np.broadcast_to(TRIANGLE.faces, (8_000_001, 3)))
    with pytest.raises(PolykilnError, match="the limit is 8,000,000"):
        unwrap(mesh, texture_size=2048)


def test_threads_do_not_change_a_byte():
    mesh, results = lumpy_ball(noise=0.01), []
    detail = 1 + mesh.positions[mesh.faces[:, 0], 0]
    for threads in (1, 2, 7):
        with using_threads(threads):
            result = unwrap(mesh, texture_size=2048, detail=detail, atlases=2).mesh
        results.append(result.uv_sets[0].values.tobytes() + result.uv_sets[0].indices.tobytes())
    assert len(set(results)) == 1
