import numpy as np
import pytest

from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import parallel_map
from polykiln.core.terrain import Raster, Window
from polykiln.formats.scratch_raster import ScratchRaster


def some_window(random, shape):
    row, column = (int(random.integers(side)) for side in shape)
    return Window(row, column, int(random.integers(shape[0] - row + 1)), int(random.integers(shape[1] - column + 1)))


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, bool])
def test_it_acts_like_an_array_of_zeros(tmp_path, dtype):
    random, shape = np.random.default_rng(1), (40, 700)
    scratch, expected = ScratchRaster(tmp_path, shape, dtype), Raster.of(np.zeros(shape, dtype))
    for _ in range(40):
        read, written = some_window(random, shape), some_window(random, shape)
        np.testing.assert_array_equal(scratch.raster.read(read), expected.read(read), strict=True)
        expected.read(written)[:] = values = random.integers(0, 3, written[2:])
        scratch.write(written.row, written.column, values)


def test_threads_may_write_side_by_side(tmp_path):
    scratch = ScratchRaster(tmp_path, (50, 600), np.int32)
    parallel_map(lambda column: scratch.write(0, column, np.full((50, 1), column)), range(600))
    assert (scratch.read(Window(0, 0, 50, 600)) == np.arange(600)).all()


def test_a_window_off_the_map_is_a_fault(tmp_path):
    with pytest.raises(ValueError, match="within"):
        ScratchRaster(tmp_path, (4, 4), np.uint8).read(Window(2, 0, 3, 1))


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(PolykilnError, match="taken"):
        ScratchRaster(tmp_path / "taken", (4, 4), np.uint8)
