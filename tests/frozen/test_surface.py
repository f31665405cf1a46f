"""Nothing public goes or changes, and nothing becomes public by accident."""

import re

import pytest
from coarse import coarse
from frozen_jobs import run_jobs
from manual import ROOT
from surface import declared_lines, listed_lines, output_lines

OUTPUTS = ("field ", "file ")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frozen")
    with coarse("appearance", "comparison", "motion", "pages", "ptex"):
        return folder, run_jobs(folder)


def check(found, listed):
    assert sorted(listed - found) == [], "Users depend on these. Put them back."
    assert sorted(found - listed) == [], "To promise these for good, run: python tests/frozen/surface.py"


def test_names_flags_keys_choices_and_defaults_are_as_listed():
    check(declared_lines(), {line for line in listed_lines() if not line.startswith(OUTPUTS)})


def test_every_stored_source_builds_and_gives_the_files_and_fields_listed(built):
    check(set(output_lines(*built)), {line for line in listed_lines() if line.startswith(OUTPUTS)})


def test_the_stored_recipes_mean_what_they_did(built):
    _, printed = built
    targets = {each["target"]: each for each in printed["build"]["assets"]}
    assert [level["kind"] for level in targets["lods"]["levels"]] == ["mesh", "mesh", "impostor"]
    assert {each["atlases"][0]["size"] for name, each in targets.items() if name != "unity"} == {64}
    assert sum(targets["unity"]["files"].values()) < 200_000
    assert [each["levels"][0]["triangles"] for each in printed["library"]["assets"]] == [40]
    assert (printed["terrain"]["grid"]["size"], printed["terrain"]["caves"]) == ([256, 256], 1)
    assert printed["plant"]["levels"][0]["triangles"] <= 100


def test_the_reference_names_every_flag_and_key():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    words, listed = set(re.findall(r"[\w-]+", reference)), "\n".join(listed_lines())
    flags = set(re.findall(r"^command .* (--[\w-]+)", listed, re.MULTILINE))
    keys = set(re.findall(r"^key \S*\.(\w+)", listed, re.MULTILINE))
    assert len(flags) > 80 and len(keys) > 200
    assert sorted(flags - words) == []
    assert sorted(key for key in keys if not {key, f"--{key.replace('_', '-')}"} & words) == []
