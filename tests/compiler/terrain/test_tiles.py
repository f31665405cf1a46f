"""The pyramid of tiles, against whole-array oracles."""

import numpy as np
import pytest
from scipy.ndimage import correlate1d, gaussian_filter
from terrains import terrain_of

from polykiln.compiler.terrain.on_demand import terrain_on_demand
from polykiln.compiler.terrain.rounding import height_step, rounded
from polykiln.compiler.terrain.tiles import build_tiles
from polykiln.core.terrain import Grid, Raster, Window
from polykiln.geometry.terrain.surface import Surface

CELL = 2.0, 3.0


def hills(rows, columns, smoothing=2):
    return 300 + 90 * gaussian_filter(np.random.default_rng(rows).normal(size=(rows, columns)), smoothing).astype("f4")


def tiles_of(terrain):
    for level in range(terrain.grid.top_level + 1):
        for row, column in np.ndindex(terrain.grid.tiles_of(level)):
            yield level, row, column, terrain.read_tile(level, row, column)


def nearest(values, rows, columns):
    return values[np.ix_(rows.clip(0, values.shape[0] - 1), columns.clip(0, values.shape[1] - 1))]


def halved(values):
    values = np.pad(values, [(0, 1 - side % 2) for side in values.shape], mode="edge")
    for axis in range(2):
        values = correlate1d(values, [0.25, 0.5, 0.25], axis, mode="nearest")
    return values[::2, ::2]


# The long ones span three chunks, and have levels that are made after them.
@pytest.mark.parametrize("shape", [(2, 2), (129, 130), (37, 2100), (2082, 20)])
def test_every_tile_is_a_window_of_its_level(shape):
    heights = hills(*shape)
    holes, mask = heights > 305, (heights * 7).astype(np.int64).astype(np.uint8)
    terrain = terrain_of(heights, CELL, holes=holes, masks={"wet": mask})
    levels = [[*np.gradient(heights.astype(float), CELL[1], CELL[0])[::-1], mask.astype(float)]]
    for _ in range(terrain.grid.top_level):
        levels.append(list(map(halved, levels[-1])))
    for level, row, column, tile in tiles_of(terrain):
        rows, columns = 128 * row - 1 + np.arange(131), 128 * column - 1 + np.arange(131)
        along_x, along_z, wet = (nearest(values, rows, columns) for values in levels[level])
        assert np.array_equal(tile.heights, nearest(heights, rows << level, columns << level))
        assert np.allclose(tile.slopes, np.dstack([along_x, along_z]), atol=1e-4)
        assert np.abs(tile.masks[..., 0] - wet).max() <= level / 2
        own = [
            np.arange(min(128, -(-(side - 1) >> level) - 128 * at) << level)
            for side, at in zip(shape, (row, column), strict=True)
        ]
        under = nearest(holes[:-1, :-1], (128 * row << level) + own[0], (128 * column << level) + own[1])
        shares = under.reshape(-1, 1 << level, len(own[1]) >> level, 1 << level).mean(axis=(1, 3))
        assert np.array_equal(tile.holes[1 : 1 + len(shares), 1 : 1 + shares.shape[1]], shares > 0.5)
        assert terrain.tile_heights[level][row, column].tolist() == [
            tile.blocks[..., 0].min(),
            tile.blocks[..., 1].max(),
        ]


@pytest.mark.parametrize("shape, smoothing", [((140, 270), 0), ((300, 150), 4), ((18, 2070), 3)])
def test_blocks_bound_the_surface_and_its_distance_from_either_triangulation(shape, smoothing):
    terrain = terrain_of(hills(*shape, smoothing), CELL)
    rows, columns = (np.random.default_rng(side).uniform(0, side - 1, 400_000) for side in shape)
    surface = Surface(terrain).height_at(columns * CELL[0], rows * CELL[1])
    for level, row, column, tile in tiles_of(terrain):
        down, across = rows / 2**level - 128 * row, columns / 2**level - 128 * column
        inside = (down >= 0) & (down < 128) & (across >= 0) & (across < 128)
        (v, r), (u, c) = np.modf(down[inside]), np.modf(across[inside])
        r, c, truth = r.astype(int), c.astype(int), surface[inside]
        a, b, d, e = (tile.heights[r + 1 + i, c + 1 + j].astype(float) for i in range(2) for j in range(2))
        falling = np.where(u > v, a + (b - a) * u + (e - b) * v, a + (d - a) * v + (e - d) * u)
        rising = np.where(u + v < 1, a + (b - a) * u + (d - a) * v, e + (d - e) * (1 - u) + (b - e) * (1 - v))
        strays = np.maximum(np.abs(truth - falling), np.abs(truth - rising))
        low, high, error = tile.blocks[r // 16, c // 16].T
        assert (low <= truth).all() and (truth <= high).all() and (strays <= error).all()
        assert error.max() < 2 * strays.max()


def test_no_block_has_less_error_or_narrower_bounds_than_one_beneath_it():
    heights = hills(150, 2200, 1)
    terrain = terrain_of(heights, CELL, holes=heights > 380)
    for level, row, column, tile in tiles_of(terrain):
        if level < terrain.grid.top_level:
            above = terrain.read_tile(level + 1, row // 2, column // 2).blocks[row % 2 * 4 :, column % 2 * 4 :][:4, :4]
            assert ((above.repeat(2, 0).repeat(2, 1) - tile.blocks) * [-1, 1, 1] >= 0).all()


def test_level_ground_has_an_error_only_along_the_outline_of_a_hole():
    holes = np.zeros((257, 257), bool)
    holes[16:64, 70:130] = True
    terrain = terrain_of(np.full((257, 257), 4321.123, np.float32), 4, holes=holes)
    outline = np.zeros((8, 8))
    outline[0:5, 4:] = 1
    outline[2, 5:] = 0
    assert np.array_equal(terrain.read_tile(0, 0, 0).blocks[..., 2], outline)
    assert set(terrain.read_tile(1, 0, 0).blocks[..., 2].ravel()) == {0, 2}
    assert terrain.heights == (np.float32(4321.123),) * 2


def test_a_map_is_read_once_and_in_pieces():
    windows = []

    def read(window):
        windows.append(window)
        return np.zeros(window[2:], np.float32)

    grid = Grid(130, 5000, CELL)
    keys = list(build_tiles(grid, Raster((130, 5000), read), None, [], lambda key, _: key))
    assert sorted(keys) == [(level, *at) for level in range(7) for at in np.ndindex(grid.tiles_of(level))]
    assert max(each.columns for each in windows) < 1100 and sum(each.columns for each in windows) < 1.05 * 5000


def test_a_tile_made_alone_is_the_same():
    heights = hills(260, 140)
    whole = terrain_of(heights, CELL, holes=heights > 310)
    lazy = terrain_on_demand(whole.grid, Raster.of(heights), Raster.of(heights > 310), [], ())
    for row, column in np.ndindex(whole.grid.tiles_of(0)):
        made, wanted = vars(lazy.read_tile(0, row, column)), vars(whole.read_tile(0, row, column))
        assert all(np.array_equal(made[name], wanted[name]) for name in wanted)
        samples = heights[128 * row :, 128 * column :][:129, :129]
        assert lazy.tile_heights[0][row, column].tolist() == [samples.min(), samples.max()]
    assert lazy.heights == (heights.min(), heights.max())


def test_only_heights_with_no_steps_of_their_own_are_rounded():
    heights, grid = hills(200, 200), Grid(200, 200, CELL)
    assert height_step(grid, Raster.of(np.round(heights * 30) * np.float32(0.0305) - 7)) == 0
    assert height_step(Grid(200, 200, (0.01, 0.01)), Raster.of(heights / 1000)) == 2**-17
    assert (step := height_step(grid, Raster.of(heights))) == 2**-10
    assert 0 < np.abs(rounded(Raster.of(heights), step).read(Window(0, 0, 200, 200)) - heights).max() <= step / 2
