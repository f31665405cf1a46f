import numpy as np
import pytest

from polykiln.geometry.sorting import sorted_keys


@pytest.mark.parametrize("count", [0, 1, 13, 5_000, 600_000])
@pytest.mark.parametrize("bits", [1, 12, 40, 63])
def test_against_numpy(count, bits):
    keys = np.random.default_rng(count).integers(0, 2**bits - 1, count, endpoint=True)
    assert np.array_equal(sorted_keys(keys.copy()), np.sort(keys))


def test_keys_that_differ_at_every_scale():
    random = np.random.default_rng(0)
    keys = random.integers(0, 2**63 - 1, 100_000) >> random.integers(0, 63, 100_000)
    assert np.array_equal(sorted_keys(keys.copy()), np.sort(keys))
