import contextlib
from types import SimpleNamespace

import pytest

from polykiln.pipeline.library import scheduling
from polykiln.pipeline.library.processes import Processes


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def processes():
    with contextlib.closing(Processes()) as processes:
        yield processes


@pytest.fixture
def kept_workers(processes, monkeypatch):
    """From batch to batch, as a Dask worker keeps them. Starting one costs more than these assets do."""
    monkeypatch.setattr(scheduling, "Processes", lambda: SimpleNamespace(run=processes.run, close=lambda: None))
