"""Carved caves, and the meshes that cameras get of them."""

from dataclasses import replace

import numpy as np
import pytest
from caverns import ARCH, TUNNEL, carved, hillside, open_edges_of, with_caves
from terrains import terrain_of

from polykiln.compiler.terrain.caves import marching
from polykiln.compiler.terrain.caves.hollows import Hollow, Solid
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import using_threads
from polykiln.geometry.bvh import build_bvh
from polykiln.geometry.closest import closest_points
from polykiln.geometry.terrain.caves.meshes import cave_mesh
from polykiln.geometry.terrain.caves.volume import DARKEST
from polykiln.geometry.terrain.surface import Surface
from polykiln.geometry.topology import face_components
from polykiln.pipeline.terrain.cave_tables import CaveTable, hollows_of


def ball(center, radius, **settings):
    box = np.add(center, [[-radius], [radius]])
    return Hollow(Solid(lambda points: np.linalg.norm(points - center, axis=1) - radius, box), **settings)


def assert_joins_rim(terrain, cave, mesh, rim_bits):
    rim, grid, (row, column, rows, columns) = np.arange(mesh.rim_count), terrain.grid, cave.window
    assert sorted(open_edges_of(mesh.triangles).tolist()) == np.column_stack([rim, np.roll(rim, 1)]).tolist()
    assert len(np.unique(mesh.triangles)) == len(mesh.rows) == len(np.unique(mesh.positions(grid), axis=0))
    moves = np.repeat(
        [[1, 0], [0, 1], [-1, 0], [0, -1]], np.array([columns - 1, rows - 1] * 2) << grid.cell_bits >> rim_bits, 0
    )
    assert np.array_equal(np.roll(mesh.points[rim], -1, axis=0) - mesh.points[rim], moves << rim_bits)
    assert mesh.points[0].tolist() == [column << grid.cell_bits, row << grid.cell_bits]
    x, y, z = mesh.positions(grid)[rim].T
    assert np.array_equal(np.float32(y), np.float32(Surface(terrain).height_at(x, z)))
    first, second, third = mesh.positions(grid)[mesh.triangles[(mesh.triangles < mesh.rim_count).any(axis=1)]].swapaxes(
        0, 1
    )
    assert (np.cross(second - first, third - first)[:, 1] >= 0).all(), "the collar folds"
    assert cave.heights[0] <= mesh.heights.min() and mesh.heights.max() <= cave.heights[1]


def assert_sound_at_random_cameras(terrain, count):
    rng, grid, sizes = np.random.default_rng(0), terrain.grid, set()
    for cave in terrain.caves:
        finest = cave_mesh(cave, grid, rim_bits=grid.cell_bits)
        assert_joins_rim(terrain, cave, finest, grid.cell_bits)
        for near in rng.choice(finest.positions(grid), count):
            mesh = cave_mesh(cave, grid, tuple(near + rng.normal(0, 5, 3)), 10 ** rng.uniform(-3, 0))
            assert_joins_rim(terrain, cave, mesh, cave.rim_bits)
            assert np.array_equal(mesh.heights[: mesh.rim_count], cave.rim_heights)
            sizes.add(len(mesh.triangles))
        is_fine = max(grid.step_size) * 2**cave.rim_bits < 4 * cave.arrays["frame"][1, 1]
        assert len(cave.rim_heights) <= 256 and (len(cave.rim_heights) >= 64 or is_fine)
    assert len(sizes) > 3, "the cameras hardly differ"


@pytest.mark.parametrize("cell_size", [(5.0, 4.0), (0.5, 0.5), (250.0, 125.0)])
def test_only_the_rim_is_open_at_any_camera(cell_size):
    assert_sound_at_random_cameras(with_caves(TUNNEL, cell_size=cell_size), 8)


def test_only_the_rim_is_open_on_ground_that_is_noise():
    terrain = terrain_of(np.random.default_rng(1).normal(0, 1.5, (61, 61)).astype(np.float32), (1.0, 1.0))
    assert_sound_at_random_cameras(carved(terrain, [ball((30, 0, 30), 6, voxel=0.7)]), 8)


def test_a_buried_ball_has_its_shape_and_is_dark():
    terrain = carved(hillside(height=64), [ball((200, 50, 200), 8, roughness=0)])
    mesh = cave_mesh(terrain.caves[0], terrain.grid)
    offsets, is_wall = mesh.positions(terrain.grid) - [200, 50, 200], mesh.heights < 60
    assert np.linalg.norm(offsets[is_wall], axis=1) == pytest.approx(8, abs=0.02)
    assert mesh.normals[is_wall] == pytest.approx(offsets[is_wall] / -8, abs=0.03)
    volume = np.linalg.det(offsets[mesh.triangles[is_wall[mesh.triangles[:, 0]]]]).sum() / 6
    assert volume == pytest.approx(-4 / 3 * np.pi * 8**3, rel=0.01)
    assert mesh.heights[~is_wall] == pytest.approx(64, abs=0.02)
    assert (mesh.wall == is_wall).all() and mesh.sky[~is_wall].min() > 0.99
    assert mesh.sky[is_wall].min() > DARKEST / 2 and mesh.sky[is_wall].max() < 1.1 * DARKEST
    assert terrain.caves[0].arrays["mouth"] == 0


def test_each_hollow_applies_to_what_those_before_it_left():
    rock, air = ball((200, 70, 200), 5, adds=True, roughness=0, voxel=1), ball((200, 75, 200), 4, roughness=0, voxel=1)
    tops = [carved(hillside(height=64), order).caves[0].heights[1] for order in ([rock, air], [air, rock])]
    # The two spheres meet 3.4 above the first's middle.
    assert tops == pytest.approx([73.4, 75], abs=0.3)


def test_rock_that_a_cut_leaves_in_the_air_goes_and_rock_that_is_added_stays():
    def shell(points):
        return abs(np.linalg.norm(points - (200, 55, 200), axis=1) - 6) - 3

    def pieces(hollows):
        terrain = carved(hillside(height=60), hollows)
        assert_sound_at_random_cameras(terrain, 8)
        mesh = cave_mesh(terrain.caves[0], terrain.grid)
        return face_components(mesh.triangles, len(mesh.rows))[1]

    pit = Hollow(Solid(shell, np.array([[191.0, 46, 191], [209, 64, 209]])), voxel=1, roughness=0.5)
    assert pieces([pit]) == 1
    assert pieces([pit, ball((200, 72, 200), 3, adds=True, roughness=0.5, voxel=1)]) == 2
    assert pieces([replace(pit, roughness=0)]) == 2


def test_light_fades_in_from_the_mouth():
    terrain = with_caves(TUNNEL)
    mesh = cave_mesh(terrain.caves[0], terrain.grid)
    x, is_wall = mesh.positions(terrain.grid)[:, 0], mesh.wall == 1
    means = [mesh.sky[is_wall & (x > start) & (x < start + 7)].mean() for start in range(292, 327, 7)]
    assert means == sorted(means, reverse=True) and means[0] > 0.4 and DARKEST / 3 < means[-1] < 2 * DARKEST
    assert (mesh.sky[: mesh.rim_count] == 1).all() and mesh.sky[x < 280].min() == 1
    assert 6 < terrain.caves[0].arrays["mouth"] < 40


def test_open_ground_follows_the_surface_with_few_voxels():
    terrain = with_caves(TUNNEL, cell_size=(250.0, 125.0))
    (cave,), grid = terrain.caves, terrain.grid
    mesh = cave_mesh(cave, grid)
    is_open = (mesh.wall == 0)[mesh.triangles].all(axis=1) & (mesh.triangles >= mesh.rim_count).all(axis=1)
    x, y, z = mesh.positions(grid)[mesh.triangles[is_open]].mean(axis=1).T
    assert np.percentile(abs(y - Surface(terrain).height_at(x, z)), 99) < TUNNEL.voxel / 8
    area = np.prod(np.subtract(cave.window[2:], 1) * grid.cell_size[::-1])
    assert is_open.sum() < 2 * area / TUNNEL.voxel**2 / 5


def test_no_vertex_of_the_finest_mesh_is_much_further_from_a_choice_than_is_allowed():
    terrain, camera, slope = with_caves(TUNNEL), (292.0, 96.0, 300.0), 0.02
    finest, chosen = (cave_mesh(terrain.caves[0], terrain.grid, each, slope) for each in (None, camera))
    points = finest.positions(terrain.grid) - camera
    bvh = build_bvh(np.float32(chosen.positions(terrain.grid) - camera), chosen.triangles)
    shares = closest_points(bvh, points).distances / (slope * np.linalg.norm(points, axis=1))
    assert len(chosen.triangles) < 0.8 * len(finest.triangles) and 0.2 < shares.max() <= 1


def test_threads_change_no_byte():
    with using_threads(1):
        alone = carved(hillside(), hollows_of([TUNNEL])).caves[0].arrays
    assert all(each.tobytes() == alone[name].tobytes() for name, each in with_caves(TUNNEL).caves[0].arrays.items())


def test_hollows_share_a_cave_only_if_they_are_near():
    assert len(with_caves(TUNNEL, ARCH).caves) == 2
    assert len(carved(hillside(), [ball((x, 80, 200), 3, voxel=1.5) for x in (100, 150, 125)]).caves) == 1


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CaveTable(points=((3.0, 200.0), (40.0, 200.0))), "number 1 lies too near the edge of the map"),
        (CaveTable(points=((9e7, 200.0),)), "runs from 0 to 500 and 0 to 500 m"),
        (CaveTable(points=((250.0, -9e7, 250.0),)), "voxels across"),
        (CaveTable(points=((250.0, 250.0),), radius=60.0, voxel=0.05), "60,000 blocks.*such as 0.1"),
    ],
)
def test_what_cannot_be_carved_is_refused(table, message):
    with pytest.raises(PolykilnError, match=message):
        carved(hillside(), hollows_of([table]))


def test_too_many_caves_or_triangles_are_refused(monkeypatch):
    with pytest.raises(PolykilnError, match="32 separate caves, and this has 36"):
        carved(hillside(), [ball((60 + 70 * x, 90, 60 + 70 * z), 2) for x, z in np.ndindex(6, 6)])
    monkeypatch.setattr(marching, "MOST_TRIANGLES", 1000)
    with pytest.raises(PolykilnError, match="more than 1,000 triangles"):
        carved(hillside(), hollows_of([TUNNEL]))


def test_a_damaged_cave_is_refused_or_still_gives_valid_numbers():
    terrain, rng, refusals = with_caves(ARCH), np.random.default_rng(5), 0
    (cave,) = terrain.caves
    for name, good in cave.arrays.items():
        for bad in (None, good[:-1], good.astype(np.complex64), good[..., None]):
            arrays = {key: each for key, each in {**cave.arrays, name: bad}.items() if each is not None}
            with pytest.raises(PolykilnError, match="damaged"):
                cave_mesh(replace(cave, arrays=arrays), terrain.grid)
        for wrong in (-1, 0, 7, 2**31 - 1, -(2**31)) * 3 if good.dtype == np.int32 else ():
            bad = good.copy()
            bad.flat[rng.integers(bad.size)] = wrong
            try:
                mesh = cave_mesh(replace(cave, arrays={**cave.arrays, name: bad}), terrain.grid, (100, 80, 90), 0.01)
                assert mesh.triangles.min() >= 0 and mesh.triangles.max() < len(mesh.rows)
            except PolykilnError:
                refusals += 1
    assert refusals > 20
    with pytest.raises(PolykilnError, match="later version"):
        cave_mesh(replace(cave, arrays={"version": np.int32([2])}), terrain.grid)
    with pytest.raises(PolykilnError, match="do not form a surface"):
        cave_mesh(replace(cave, arrays={**cave.arrays, "triangles": cave.arrays["triangles"].clip(0)}), terrain.grid)
