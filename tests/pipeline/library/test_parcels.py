"""A batch on Windows with a worker on this system, acted out with Windows' own kind of path."""

import pickle
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

from libraries import balls, batch, write

from polykiln.pipeline.inputs import ModelFile
from polykiln.pipeline.library import scheduling
from polykiln.pipeline.library.parcels import opened, packed
from polykiln.pipeline.library.planning import plan_library
from polykiln.pipeline.library.tasks import task_of
from polykiln.pipeline.options.parsing import parse_options


def from_windows(source, cache=None):
    write({"assets/a.toml": "source = 'rocks/a.ply'\ntriangles = 60\nlods = 1\nmaps = 'none'"})
    plan = plan_library([Path("assets")], Path("out"), parse_options({}))
    task = task_of(plan.items, device="cpu", may_cache=False)
    (job,) = task.jobs
    assert job.model.path == Path("assets/rocks/a.ply")
    options = replace(job.options, cache_dir=cache and PureWindowsPath(cache))
    job = replace(job, model=ModelFile(PureWindowsPath(source)), folder=PureWindowsPath(r"D:\out"), options=options)
    task = replace(
        task, jobs=(job,), source=PureWindowsPath(r"assets\a.toml"), working_folder=PureWindowsPath("Z:/art")
    )
    return packed(task)._replace(system="another")


def test_a_worker_of_another_system_builds_from_its_own_folder(processes):
    balls("assets/rocks/a.ply")
    parcel = from_windows(r"assets\rocks\a.ply", cache=r"D:\cache")
    assert b"pathlib" not in pickle.dumps(parcel)
    task = opened(parcel)
    assert task.jobs[0].options.cache_dir is None
    (built,) = processes.run(task)
    assert (list(built.inputs), sorted(built.files)) == (["rocks/a.ply"], ["a.glb", "a.report.json"])
    assert [path.name for path in Path().iterdir()] == ["assets"]


def test_an_absolute_source_of_another_system_is_named():
    assert r"where Z:\art\a.ply leads nowhere" in opened(from_windows(r"Z:\art\a.ply"))


def test_a_report_from_windows_names_the_files_as_they_are_here(capsys, monkeypatch, processes):
    def on_windows(task):
        (built,) = processes.run(task)
        return [replace(built, report=built.report | {"source": r"assets\a.ply", "output": r"out\a.glb"})]

    balls("assets/a.ply")
    monkeypatch.setattr(scheduling, "Processes", lambda: SimpleNamespace(run=on_windows, close=lambda: None))
    (report,) = batch(capsys)["assets"]
    assert (report["source"], report["output"]) == (str(Path("assets/a.ply")), str(Path("out/a.glb")))
