from functools import partial

import numpy as np
import pytest
from elevation_files import whole
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from polykiln.compiler.terrain import void_regions, voids
from polykiln.compiler.terrain.voids import fill_voids
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import Raster
from polykiln.formats.scratch_raster import ScratchRaster

AROUND = np.ones((3, 3), bool)


@pytest.fixture(scope="module")
def fill(tmp_path_factory):
    new_raster = partial(ScratchRaster, tmp_path_factory.mktemp("voids"))

    def fill(values, mode="auto", block=voids.BLOCK):
        with pytest.MonkeyPatch.context() as patch:
            for module in (voids, void_regions):
                patch.setattr(module, "BLOCK", block)
            filled = fill_voids(Raster.of(np.asarray(values, np.float32)), mode, new_raster)
        return whole(filled.heights), filled.holes and whole(filled.holes), filled.counts

    return fill


def test_a_whole_map_is_handed_back():
    heights = Raster.of(np.ones((600, 3), np.float32))
    assert fill_voids(heights, "auto", None) == (heights, None, {"filled": 0, "holes": 0})


def test_one_void_takes_the_mean_of_its_neighbours(fill):
    values = [[0, 1, 0, 0], [2, np.nan, 3, 0], [0, 10, 0, 0], [0, 0, 0, 0]]
    heights, holes, counts = fill(values)
    assert (heights[1, 1], holes, counts) == (pytest.approx(4, abs=1e-3), None, {"filled": 1, "holes": 0})
    assert np.argwhere(fill(values, "hole")[1]).tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]


def test_a_large_void_in_a_slope_becomes_that_slope(fill):
    rows, columns = np.mgrid[:700, :800]
    slope = 0.3 * rows - 0.4 * columns
    heights = fill(np.where(np.hypot(rows - 390, columns - 450) < 300, np.nan, slope))[0]
    assert np.abs(heights - slope).max() < 0.01 * 300
    kinks = np.abs(ndimage.laplace(heights))
    assert kinks[np.hypot(rows - 390, columns - 450) < 280].max() < 0.005
    assert kinks[1:-1, 1:-1].max() < 0.1  # a membrane may bend at its rim


@given(st.integers(2, 70), st.integers(2, 70), st.integers(0, 999), st.sampled_from(["auto", "fill", "hole"]))
def test_against_labelling_the_whole_map(fill, rows, columns, seed, mode):
    random = np.random.default_rng(seed)
    values = (random.normal(0, 1, (rows, columns)) + 20 * np.arange(columns)).astype(np.float32)
    field = ndimage.gaussian_filter(random.normal(size=values.shape), seed % 4)
    is_void = field > np.quantile(field, random.uniform(0.1, 0.9))
    heights, holes, counts = fill(np.where(is_void, np.nan, values), mode, block=16)

    assert (heights[~is_void] == values[~is_void]).all()
    labels, count = ndimage.label(is_void, AROUND)
    stays = np.zeros_like(is_void)
    for region in (labels == label for label in range(1, count + 1)):
        rim = values[ndimage.binary_dilation(region, AROUND) & ~region]
        assert rim.min() <= heights[region].min() <= heights[region].max() <= rim.max()
        stays |= region & (mode == "hole" or (mode == "auto" and region.sum() > region[1:-1, 1:-1].sum()))
    assert counts == {"filled": (is_void & ~stays).sum(), "holes": stays.sum()}
    corners = np.pad(stays, (0, 1))
    expected = corners[:-1, :-1] | corners[1:, :-1] | corners[:-1, 1:] | corners[1:, 1:]
    np.testing.assert_array_equal(holes, expected if stays.any() else None)


def test_blocks_leave_no_seams(fill):
    rows, columns = np.mgrid[:300, :420]
    values = np.where(np.hypot(rows - 120, columns - 300) < 115, np.nan, np.sin(rows / 9) * columns)
    assert (fill(values, block=32)[0] == fill(values)[0]).all()


def test_one_height_fills_a_map_and_none_is_refused(fill):
    values = np.full((600, 9), np.nan)
    with pytest.raises(PolykilnError, match="no heights"):
        fill(values)
    values[599, 8] = 7
    assert (fill(values, "fill")[0] == 7).all()
