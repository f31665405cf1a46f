"""Runs scenarios.py in the Python that POLYKILN_BPY names. bpy is GPL and pins NumPy, so it is never in ours."""

import json
import os
import re
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
SCENARIOS = re.findall(r"^def (check_\w+)", (HERE / "scenarios.py").read_text("utf-8"), re.MULTILINE)


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """One Blender runs them all, since it is slow to start."""
    if not os.environ.get("POLYKILN_BPY"):
        pytest.skip("POLYKILN_BPY is not set")
    folder = tmp_path_factory.mktemp("blender") / "Zoë's & $co"
    (folder / "temporary").mkdir(parents=True)
    environment = os.environ | {
        "BLENDER_USER_RESOURCES": str(folder / "user"),
        "TMPDIR": str(folder / "temporary"),
        "PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"],
    }
    command = [os.environ["POLYKILN_BPY"], HERE / "scenarios.py", *SCENARIOS]
    subprocess.run(command, cwd=folder, env=environment, timeout=600, check=True)
    return json.loads((folder / "failures.json").read_text())


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_in_blender(failures, scenario):
    assert failures[scenario] is None, failures[scenario]


def test_the_add_on_has_the_version_of_polykiln():
    manifest = tomllib.loads((ROOT / "integrations/blender/blender_manifest.toml").read_text())
    assert manifest["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
