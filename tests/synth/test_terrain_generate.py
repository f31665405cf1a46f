from functools import partial

import numpy as np
import pytest
from elevation_files import whole
from scipy import ndimage

from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import using_threads
from polykiln.core.terrain import Raster, Window
from polykiln.formats.scratch_raster import ScratchRaster
from polykiln.synth.terrain import generate as generating
from polykiln.synth.terrain.landforms.detail import detailed
from polykiln.synth.terrain.landforms.drainage import drainage_of, graded
from polykiln.synth.terrain.landforms.fields import doubled


@pytest.fixture(scope="module")
def make(tmp_path_factory):
    new_raster = partial(ScratchRaster, tmp_path_factory.mktemp("generated"))

    def make(rows=161, columns=161, relief=250, seed=0, erosion=1.0, **more):
        return generating.generate(rows, columns, (10, 10), relief, seed, erosion, new_raster, **more)

    return make


def slopes_of(heights):
    return np.hypot(*np.gradient(heights, 10))


def pit_volume(heights):
    """The mean depth of the water that it would hold, with its whole border open."""
    water = heights.copy()
    water[1:-1, 1:-1] = np.inf
    while ((lower := np.maximum(heights, ndimage.minimum_filter(water, 3))) < water).any():
        water = lower
    return (water - heights).mean()


def test_a_seed_gives_one_map_on_any_threads(make):
    with using_threads(1):
        alone = whole(make().heights)
    with using_threads(3):
        assert (whole(make().heights) == alone).all()
    assert np.abs(whole(make(seed=1).heights) - alone).mean() > 20


@pytest.mark.parametrize("seed", [0, 1])
def test_erosion_leaves_valleys_that_drain_and_have_flat_floors(make, seed):
    land, noise = make(seed=seed), make(seed=seed, erosion=0)
    heights, flow, sediment = map(whole, (land.heights, land.masks["flow"], land.masks["sediment"]))
    assert pit_volume(heights) < pit_volume(whole(noise.heights)) / 10
    slopes = slopes_of(heights)
    assert np.median(slopes[sediment > 200]) < 0.15 < 0.45 < np.median(slopes[sediment < 50]) < 0.9
    assert 0.05 < np.mean(sediment > 200) < 0.4
    assert np.mean((heights < ndimage.uniform_filter(heights, 9))[flow > 128]) > 0.8
    assert not whole(noise.masks["flow"]).any()


@pytest.mark.parametrize(("rows", "columns", "relief"), [(2, 2, 1), (3, 900, 50), (100, 37, 1e5), (130, 131, 0.01)])
def test_any_shape_has_the_relief_that_was_asked(make, rows, columns, relief):
    elevation = make(rows, columns, relief, seed=-(2**70))
    heights = whole(elevation.heights)
    assert (heights.shape, heights.dtype, heights.min(), heights.max()) == (
        (rows, columns),
        "f4",
        0,
        np.float32(relief),
    )
    assert whole(elevation.masks["flow"]).shape == (rows, columns)


def test_a_large_map_is_its_eroded_one_with_more_detail(make, monkeypatch):
    eroded, shares = make(120, 530, 500), []
    monkeypatch.setattr(generating, "MOST_ERODED_SAMPLES", 17_000)
    amplified = make(120, 530, 500, progress=shares.append)
    heights = whole(amplified.heights)
    assert (heights.min(), heights.max(), shares[-1]) == (0, 500, 1)
    assert np.corrcoef(heights.ravel(), whole(eroded.heights).ravel())[0, 1] > 0.9
    assert np.median(slopes_of(heights)[whole(amplified.masks["sediment"]) > 200]) < 0.2


def test_detail_has_no_seams_and_runs_downhill():
    slope = Raster.of(np.tile(0.8 * np.arange(65, dtype=np.float32), (65, 1)))
    heights = detailed(slope, Window(0, 0, 129, 128), 1.0, 5)
    assert (detailed(slope, Window(64, 30, 65, 51), 1.0, 5) == heights[64:, 30:81]).all()
    carved = heights - detailed(slope, Window(0, 0, 129, 128), 0.0, 5)
    assert np.diff(carved, axis=0).std() > 2 * np.diff(carved, axis=1).std()


def test_water_finds_its_way_out_of_a_pit():
    drainage = drainage_of(np.array([[0, 5, 1, 6, 7]], np.float32), np.array([[0, 0]]))
    assert (drainage.receivers.tolist(), drainage.areas.tolist()) == ([0, 0, 1, 2, 3], [5, 4, 3, 2, 1])


def test_an_even_slope_makes_a_round_cone():
    distances = np.hypot(*np.mgrid[:40, :40]).astype(np.float32)
    heights = graded(drainage_of(distances, np.array([[0, 0]])), np.ones((40, 40)))
    assert np.abs(heights - distances).max() < 0.6  # in eight directions alone it would be 3.5


def test_doubling_keeps_a_plane():
    rows, columns = np.mgrid[:7, :8]
    plane = (3 * rows - columns).astype(np.float32)
    assert (doubled(np.pad(plane, (0, 1), "reflect", reflect_type="odd")[::2, ::2], (7, 8)) == plane).all()


@pytest.mark.parametrize("options", [{"rows": 1}, {"columns": 70_000}, {"relief": 0}, {"erosion": np.nan}])
def test_what_cannot_be_made_is_refused(make, options):
    with pytest.raises(PolykilnError, match="cannot generate"):
        make(**options)
