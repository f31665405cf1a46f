"""What import-linter cannot see: a stage opens no file, reads no setting and prints nothing."""

import ast
from pathlib import Path

import pytest

import polykiln

PACKAGE = Path(polykiln.__file__).parent
FORBIDDEN_CALLS = {"print", "open", "input"}
FORBIDDEN_MODULES = {"io", "logging", "os", "pathlib", "rich", "shutil", "subprocess", "sys", "tempfile", "warnings"}
# It looks for Embree's library.
EXCUSED = {"geometry/embree.py": {"pathlib"}}


def effects_of(source):
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            names |= {node.func.id} & FORBIDDEN_CALLS
        elif isinstance(node, ast.Import | ast.ImportFrom):
            modules = [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
            names |= {module.partition(".")[0] for module in modules} & FORBIDDEN_MODULES
    return names


def test_effects_are_noticed():
    assert effects_of("import os.path\nfrom rich import box\ndef f():\n    print(gpu.open())") == {
        "os",
        "rich",
        "print",
    }


@pytest.mark.parametrize("layer", ["compiler", "geometry", "measure"])
def test_a_stage_has_none(layer):
    paths = sorted((PACKAGE / layer).rglob("*.py"))
    assert paths
    for path in paths:
        name = path.relative_to(PACKAGE).as_posix()
        assert effects_of(path.read_text("utf-8")) == EXCUSED.get(name, set()), name
