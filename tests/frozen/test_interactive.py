"""What the add-on, the window and the coast promise. Blender, the display and the coast's builds are stood in for."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
from frozen_jobs import FROZEN, printed_by
from manual import ROOT

from polykiln.runtime.world import View


class Types:
    def __getattr__(self, name):
        setattr(self, name, type(name, (), {}))
        return getattr(self, name)


class Properties:
    def __getattr__(self, name):
        return lambda **given: {"kind": name, **given}


@pytest.fixture
def bpy(monkeypatch):
    """After the add-on has registered itself."""
    stand_in = MagicMock(types=Types(), props=Properties())
    monkeypatch.setitem(sys.modules, "bpy", stand_in)
    monkeypatch.setitem(sys.modules, "bpy.props", stand_in.props)
    monkeypatch.setattr(sys, "path", [str(ROOT / "integrations"), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    importlib.import_module("blender").register()
    yield stand_in
    for name in [name for name in sys.modules if name.partition(".")[0] == "blender"]:
        del sys.modules[name]


def test_the_add_ons_operators_and_what_a_blend_file_stores(bpy):
    classes = [call.args[0] for call in bpy.utils.register_class.call_args_list]
    named = {(each.__base__.__name__, getattr(each, "bl_idname", None)): each for each in classes}
    assert {("Operator", "polykiln.build"), ("Operator", "polykiln.cancel"), ("Panel", "POLYKILN_PT_build")} <= {*named}
    assert named["AddonPreferences", "blender"].__annotations__["program"]["kind"] == "StringProperty"
    assert 'id = "polykiln"' in (ROOT / "integrations/blender/blender_manifest.toml").read_text("utf-8").splitlines()

    settings = bpy.types.Scene.polykiln["type"].__annotations__
    triangles, size = settings["triangles"], settings["texture_size"]
    assert (triangles["kind"], triangles["default"]) == ("IntProperty", 10_000)
    assert triangles["min"] <= 4 and triangles["max"] >= 100_000_000
    assert (size["kind"], size["default"]) == ("EnumProperty", "2048")
    # A script gives an item's name, and a file holds its number.
    assert {(str(1 << power), 1 << power) for power in range(7, 14)} <= {(each[0], each[-1]) for each in size["items"]}


def test_the_json_of_view(monkeypatch):
    window = SimpleNamespace(run=lambda: None, frames=3, view=View(np.ones(3), np.zeros(3), 30.0))
    monkeypatch.setitem(sys.modules, "polykiln.runtime.window.window", SimpleNamespace(Window=lambda *_, **__: window))
    for name in "check_display", "open_canvas", "Stage":
        monkeypatch.setattr(f"polykiln.pipeline.viewing.view.{name}", MagicMock())
    monkeypatch.chdir(FROZEN / "sources")
    printed = printed_by("view cage.obj")
    assert {"source", "frames", "camera", "adapter"} <= printed.keys()
    assert {"position", "target", "field_of_view"} <= printed["camera"].keys()


def test_the_json_of_the_coast(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("polykiln.pipeline.demo_world.run.is_stale", lambda *_: False)
    Path("polykiln-demo").mkdir()
    for name in "rig.gltf", "coast.png", "forest.png":  # which take seconds to make, and stay if they are there
        Path("polykiln-demo", name).touch()
    printed = printed_by("demo --world")
    assert {"version", "polykiln", "scene", "still", "built", "warnings", "seconds"} <= printed.keys()
    assert [Path(printed[key]).as_posix() for key in ("scene", "still")] == [
        "polykiln-demo/scene.toml",
        "polykiln-demo/still.png",
    ]
    assert printed["version"] == 1 and "total" in printed["seconds"]
