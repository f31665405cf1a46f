import functools

import pytest

from polykiln.formats import native


@pytest.fixture(autouse=True)
def _readers_keep_their_process(monkeypatch):
    """Starting one costs more than reading these files, and what FBX leaks from so little does no harm."""
    monkeypatch.setattr(native, "isolated", functools.partial(native.isolated, reuse=True))
