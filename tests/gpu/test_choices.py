from types import SimpleNamespace

import pytest

from polykiln.gpu.adapters import best_adapter
from polykiln.gpu.pacing import Pace


@pytest.mark.parametrize(
    ("kinds", "allow_software", "best"),
    [
        (["CPU", "IntegratedGPU", "DiscreteGPU"], True, "DiscreteGPU"),
        (["CPU", "IntegratedGPU"], True, "IntegratedGPU"),
        (["CPU"], True, "CPU"),
        (["CPU"], False, None),
        (["Unknown"], False, None),
        ([], True, None),
    ],
)
def test_the_best_adapter(kinds, allow_software, best):
    adapters = [SimpleNamespace(info={"adapter_type": kind}) for kind in kinds]
    adapter = best_adapter(adapters, allow_software=allow_software)
    assert (adapter and adapter.info["adapter_type"]) == best


def batch_seconds(pace, rays_per_second, batches=10):
    seconds = []
    for _ in range(batches):
        seconds.append(pace.size / rays_per_second)
        pace.note(pace.size, seconds[-1])
    return seconds


@pytest.mark.parametrize("rays_per_second", [2e5, 1e6, 3e7])
def test_batches_settle_at_a_twentieth_of_a_second(rays_per_second):
    seconds = batch_seconds(Pace(4_000_000), rays_per_second)
    assert max(seconds) < 0.5
    assert seconds[-1] == pytest.approx(0.05, rel=0.01)


def test_batches_stay_within_their_limit_and_shrink_at_once_when_rays_get_harder():
    pace = Pace(4_000_000)
    batch_seconds(pace, 2e9)
    pace.note(10, 0.001)
    assert pace.size == 4_000_000
    assert batch_seconds(pace, 1e7)[1] == pytest.approx(0.05, rel=0.01)
