import pytest

from polykiln import PolykilnError
from polykiln.core import machine_code
from polykiln.pipeline import first_run, transforms
from polykiln.pipeline.inputs import ModelFile
from polykiln.pipeline.observer import Observer

KERNEL = transforms._grow_bounds


@pytest.fixture(autouse=True)
def _empty_cache_and_one_kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("POLYKILN_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("POLYKILN_LAZY_KERNELS", raising=False)
    monkeypatch.setattr(machine_code, "folder", machine_code.folder.__wrapped__)
    monkeypatch.setattr(first_run, "kernels_of", lambda _: [KERNEL])


def test_the_first_run_says_that_it_compiles_and_the_next_does_not(caplog):
    for _ in range(2):
        first_run.ensure_kernels(Observer())
        assert KERNEL.is_compiled()
    (message,) = caplog.messages
    assert message.startswith("Compiling kernels")


def test_a_bad_file_is_refused_before_the_wait(tmp_path, caplog):
    (tmp_path / "a.ply").write_text("not a model")
    with pytest.raises(PolykilnError, match="not a PLY file"):
        first_run.ensure_kernels(Observer(), [ModelFile(tmp_path / "a.ply")])
    assert caplog.messages == []
    assert not KERNEL.is_compiled()


def test_a_cache_that_cannot_be_written_is_explained(tmp_path, caplog):
    (tmp_path / "cache").write_text("a file")
    first_run.ensure_kernels(Observer())
    assert "POLYKILN_CACHE_DIR" in caplog.messages[0]


def test_a_part_is_looked_for_until_it_is_complete(monkeypatch):
    asked = []
    monkeypatch.setattr(first_run, "kernels_of", lambda parts: asked.append(parts) or [])
    for parts in (["models"], ["models", "streams"], ["streams"], ["models"]):
        first_run.ensure_kernels(Observer(), parts=parts)
    assert asked == [["models"], ["models", "streams"]]
