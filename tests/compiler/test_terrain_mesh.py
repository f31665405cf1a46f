import numpy as np
import PIL.Image
import pytest
from height_oracle import areas_from_above, errors_at_samples, least_angles_deg, open_edges
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from polykiln.compiler.terrain.mesh import stage
from polykiln.compiler.terrain.mesh.estimating import bound_for, estimated_triangles, rounded_up
from polykiln.compiler.terrain.mesh.stage import Relief, TooManyTriangles, mesh_relief
from polykiln.core.parallel import using_threads
from polykiln.core.terrain import Grid, Raster, Window


def hills(shape, seed=0, blur=3):
    heights = gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)
    return (1000 + 20 * heights / np.abs(heights).max()).astype(np.float32)


def relief_of(heights, cell_size=(1.0, 1.0), holes=None, cutouts=()):
    holes = None if holes is None else Raster.of(holes)
    return Relief(Grid(*heights.shape, cell_size), Raster.of(heights), holes, cutouts)


def meshed(heights, bound, cell_size=(1.0, 1.0), holes=None, cutouts=()):
    mesh, error = mesh_relief(relief_of(heights, cell_size, holes, cutouts), bound)
    return (mesh.points[:, [0, 2, 1]] * (cell_size[0], 1, cell_size[1])).astype(np.float32), mesh.faces, error


def assert_covers_exactly(positions, faces, is_ground):
    """Each cell of ground once, with no open edge but along its outline."""
    areas = areas_from_above(positions, faces)
    assert (areas > 0).all()
    assert areas.sum() == is_ground.sum()
    assert len(np.unique(positions[:, ::2], axis=0)) == len(positions) == len(np.unique(faces))
    runs = np.abs(np.diff(open_edges(positions, faces)[..., ::2], axis=1))
    assert (runs.min(axis=2) == 0).all()
    assert runs.sum() == sum(np.diff(np.pad(is_ground, 1), axis=axis).sum() for axis in range(2))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(stage, "_CHUNK_SIDE", 16)


@pytest.mark.parametrize("shape", [(2, 2), (2, 40), (33, 20), (300, 600)])
def test_a_plane_is_two_triangles(shape):
    rows, columns = np.indices(shape)
    _, faces, error = meshed((0.5 * rows - 0.25 * columns).astype(np.float32), 0)
    assert (len(faces), error) == (2, 0)


@pytest.mark.parametrize(("bound", "triangles", "error"), [(0.4, 4, 0), (1.01, 2, 1)])
def test_a_spike_is_kept_only_if_it_passes_the_bound(bound, triangles, error):
    heights = np.zeros((3, 3), np.float32)
    heights[1, 1] = 1
    positions, faces, measured = meshed(heights, bound)
    assert (len(faces), measured) == (triangles, error)
    assert positions[:, 1].max() == 1 - error


@given(
    st.tuples(st.integers(2, 70), st.integers(2, 70)),
    st.integers(0, 99),
    st.sampled_from([0, 1, 4]),
    st.sampled_from([0, 0.1, 1, 3, 50]),
    st.sampled_from([0, 0.02, 0.3, 0.7]),
    st.booleans(),
)
def test_any_map_keeps_its_bound_and_its_outline(shape, seed, blur, bound, hole_share, is_whole):
    heights = hills(shape, seed, blur)
    heights = np.round(heights) if is_whole else heights
    noise = hills(shape, seed + 1, blur)
    holes = noise < np.quantile(noise, hole_share)
    holes[0, 0] = False
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stage, "_CHUNK_SIDE", 24)
        positions, faces, error = meshed(heights, bound, holes=holes)
    assert_covers_exactly(positions, faces, ~holes[:-1, :-1])
    errors = errors_at_samples(positions, faces, heights, (1, 1))
    cells = np.pad(~holes[:-1, :-1], 1)
    assert (np.isfinite(errors) == cells[1:, 1:] | cells[1:, :-1] | cells[:-1, 1:] | cells[:-1, :-1]).all()
    assert np.nanmax(errors) <= max(bound, 1e-9)
    assert error == pytest.approx(np.nanmax(errors), abs=1e-9)


def test_the_bound_survives_float32_far_from_the_origin():
    heights, cell_size = np.round(hills((24, 6000), blur=1)), (66.23, 92.6)
    positions, faces, _ = meshed(heights, 1, cell_size)
    assert errors_at_samples(positions, faces, heights, cell_size).max() <= 1


def test_a_straight_outline_needs_few_vertices():
    holes = np.zeros((60, 60), bool)
    holes[10:50, 20:40] = True
    positions, faces, _ = meshed(np.zeros((60, 60), np.float32), 0.1, holes=holes)
    assert_covers_exactly(positions, faces, ~holes[:-1, :-1])
    assert len(positions) < 40  # of the outline's 120


@pytest.mark.parametrize("window", [Window(5, 9, 20, 12), Window(16, 16, 17, 17)])
def test_a_cutout_keeps_every_sample_of_its_rim(small_chunks, window):
    heights = hills((49, 49))
    positions, faces, _ = meshed(heights, 2, cutouts=[window])
    is_ground = np.ones((48, 48), bool)
    is_ground[window.row :, window.column :][: window.rows - 1, : window.columns - 1] = False
    assert_covers_exactly(positions, faces, is_ground)
    x, z = positions[:, 0] - window.column, positions[:, 2] - window.row
    rim = positions[(x >= 0) & (x < window.columns) & (z >= 0) & (z < window.rows)]
    assert len(rim) == 2 * (window.rows + window.columns) - 4
    assert (rim[:, 1] == heights[rim[:, 2].astype(int), rim[:, 0].astype(int)]).all()


def test_threads_change_nothing(small_chunks):
    with using_threads(1):
        alone = meshed(hills((90, 70)), 0.3)
    with using_threads(4):
        together = meshed(hills((90, 70)), 0.3)
    assert all(map(np.array_equal, alone, together))


def test_meshing_stops_at_the_limit(small_chunks):
    with pytest.raises(TooManyTriangles):
        mesh_relief(relief_of(hills((90, 70))), 0.01, most_triangles=1000)


def test_patches_tell_the_count_and_the_bound():
    relief = relief_of(hills((500, 420), blur=4))
    bound = bound_for(relief, 30_000)
    triangles = len(mesh_relief(relief, bound)[0].faces)
    assert 21_000 < triangles <= 30_000
    assert estimated_triangles(relief, bound) == pytest.approx(triangles, rel=0.25)


def test_bounds_round_up_to_two_digits():
    assert [rounded_up(each) for each in (0.3, 0.301, 9.91, 1234)] == [0.3, 0.31, 10, 1300]


def test_srtm_takes_fewer_triangles_than_delatin(corpus):
    heights = np.asarray(PIL.Image.open(corpus / "terrain" / "srtm_N44W072_16bit.png"), np.float32)
    positions, faces, _ = meshed(heights, 20, (66.23, 92.6))
    assert errors_at_samples(positions, faces, heights, (66.23, 92.6)).max() <= 20
    assert len(faces) < 0.6 * 96_333  # pydelatin's count, which benchmarks/terrain_mesh.py prints
    assert (least_angles_deg(positions, faces) < 5).mean() < 0.02


def test_rounding_on_vast_cliffs_inserts_no_vertex_twice():
    heights = np.where(hills((60, 200), blur=8) > 1000, 9_876_543, -0.123).astype(np.float32)
    positions, faces, error = meshed(heights, 0)
    assert_covers_exactly(positions, faces, np.ones((59, 199), bool))
    assert error < 1e-4
