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
    monkeypatch.setattr(first_run, "all_kernels", lambda: [KERNEL])


def test_a_terrain_and_a_build_wait_for_their_own_kernels_alone(tmp_path, monkeypatch):
    asked = []
    monkeypatch.delenv("POLYKILN_LAZY_KERNELS", raising=False)
    monkeypatch.setattr(first_run.machine_code, "folder", lambda: tmp_path)
    monkeypatch.setattr(first_run.Kernel, "is_compiled", lambda _: False)
    monkeypatch.setattr(first_run, "compile_in_workers", lambda kernels, _: asked.append({it.name for it in kernels}))
    for parts in (["ground"], ["caves", "landforms"], ["plants"], []):
        first_run.ensure_kernels(first_run.Observer(), parts=parts)
    ground, others, plants, build = asked
    assert "polykiln.formats.terrain.tiles._take_heights" in ground and build and not (ground | others) & build
    assert {name.split(".")[3] for name in others} == {"caves", "landforms"} and not ground & others
    assert {"polykiln.synth.plant.bark._fill_noise", "polykiln.geometry.bvh._split"} <= plants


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
