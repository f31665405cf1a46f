"""What an earlier release stored still opens, and is whole. Mend a failure in the reader, never in `stored/`."""

import json
from pathlib import Path

import pytest
from frozen_jobs import printed_by
from readings import READINGS, RECORDED, lay_out, reading

RECORDED_READINGS = json.loads(RECORDED.read_bytes())


@pytest.fixture(autouse=True)
def _beside_the_stored_files(tmp_path, monkeypatch):
    lay_out(tmp_path)
    monkeypatch.chdir(tmp_path)


def roughly(value):
    if isinstance(value, dict):
        return {key: roughly(each) for key, each in value.items()}
    if isinstance(value, list):
        return [roughly(each) for each in value]
    return pytest.approx(value, rel=1e-4, abs=1e-5) if isinstance(value, float) else value


@pytest.mark.parametrize("name", READINGS | RECORDED_READINGS)
def test_it_reads_as_it_did(name):
    assert reading(name) == roughly(RECORDED_READINGS[name])


def test_the_stored_forms_of_one_ball_agree_with_its_field():
    """So the recorded figures are right, and not only steady."""
    volumes = {name: each["volume"] for name, each in RECORDED_READINGS.items() if "volume" in each}
    for name, share in ("stream", 0.002), ("displacement", 0.01), ("vector displacement", 0.03), ("Ptex cage", 0.05):
        assert volumes[name] == pytest.approx(volumes["distance field"], rel=share), name


def test_a_batch_prunes_what_an_earlier_release_built():
    Path("library/props/pebble.sdf.toml").rename("library/props/stone.sdf.toml")
    pruned = printed_by("build library -o out/library --prune --dry-run")["pruned"]
    assert sorted(Path(each).name for each in pruned) == ["pebble.glb", "pebble.report.json"]


def test_edited_flow_lines_steer_a_new_loop():
    Path("again.flow.toml").write_text('seconds = 0.15\nsize = 48\nlines = "out/flow/brook.lines.svg"\n')
    again = printed_by("synth flow again.flow.toml -o again")
    assert len(again["lines"]) == len(json.loads(Path("out/flow/brook.report.json").read_bytes())["lines"]) > 0
