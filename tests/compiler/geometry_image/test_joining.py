import numpy as np
import pytest
from walls import waves

from polykiln.compiler.geometry_image.joining import levelled, parting_of, period_of, seam_strength


def noise(rows, *, tiles, length=1.0):
    y, x = np.meshgrid(np.linspace(0, length, rows), np.arange(rows) / rows, indexing="ij")
    return (1000 * waves(x, y, tiles=tiles))[..., None].astype(np.float32)


def test_the_period_is_found_to_a_fraction_of_a_row():
    assert period_of(noise(200, tiles=True)) == 1
    assert period_of(noise(200, tiles=True, length=1.37)) == pytest.approx(1 / 1.37, abs=1e-3)


@pytest.mark.parametrize("overlap", [50, 200])
def test_a_join_hides_the_seam_and_changes_only_the_overlap(overlap):
    image, period = noise(5 * overlap, tiles=False), 4 * overlap
    joined = parting_of([image], period, wraps=False).joined(image)
    assert seam_strength(image[:period], overlap) > 4
    assert seam_strength(joined, overlap) < 1.3
    assert np.array_equal(joined[overlap:], image[overlap:period])


def test_a_seam_that_is_only_moved_into_the_overlap_is_measured():
    image = noise(250, tiles=False)
    assert seam_strength(np.concatenate([image[200:225], image[25:200]]), 50) > 4


def test_levelling_leaves_a_tile_alone_and_takes_out_a_step():
    tile = noise(201, tiles=True)[:-1]
    assert levelled(tile) is tile
    tilted = tile + np.linspace(0, 800, 200, dtype=np.float32)[:, None, None]
    assert seam_strength(tilted, 0) > 2
    assert seam_strength(levelled(tilted), 0) <= 1
