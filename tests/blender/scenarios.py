"""The add-on, installed from its zip and used as an artist would. test_add_on.py runs this where bpy is."""

import json
import os
import re
import sys
import traceback
import unittest
from pathlib import Path
from unittest import mock

import artist
import bpy
import numpy as np

raises = unittest.TestCase().assertRaisesRegex


def check_a_real_build_comes_back_beside_its_originals():
    head, ball, text = artist.painted_head("Tête/头"), artist.rigged_ball("-ball"), artist.scattering_text("Sign")
    bpy.context.scene.frame_set(6)
    bpy.context.scene.polykiln.triangles, bpy.context.scene.polykiln.texture_size = 1000, "128"
    artist.select(head, ball, text)
    bpy.ops.ed.undo_push()
    bpy.ops.object.mode_set(mode="EDIT")
    artist.lift_in_edit_mode(head)
    before = artist.state(), bpy.data.collections.keys()
    bpy.ops.polykiln.build()
    assert not bpy.ops.polykiln.build.poll()
    artist.wait(until="Leave Edit Mode")
    assert (artist.state(), bpy.data.collections.keys()) == before
    assert bpy.data.images["paint"].is_dirty

    bpy.ops.object.mode_set(mode="OBJECT")
    for _ in range(2):
        bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    before = artist.state()
    artist.wait(until="Tête/头 polykiln 1")
    assert artist.state() == before
    assert re.search(r"4,\d\d\d to (1,000|9\d\d) triangles", artist.panel()), artist.panel()
    assert re.search(r"Mean error: [\d.]+ mm \(0\.\d+%\)", artist.panel()), artist.panel()
    assert "skin's procedural textures are left out" in artist.panel()

    bpy.ops.ed.undo()
    assert "Tête/头 polykiln 1" not in bpy.data.collections
    bpy.ops.ed.redo()
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("saved.blend").absolute()))
    bpy.ops.wm.open_mainfile(filepath=bpy.data.filepath)
    # Blender's own brushes lie in its environment, whatever that is called.
    paths = [path for path in bpy.utils.blend_paths(packed=True) if "datafiles" not in path]
    assert not [path for path in paths if "polykiln-" in path], paths
    names = sorted(each.name for each in bpy.data.collections["Tête/头 polykiln 1"].objects)
    assert names == ["-ball.001", "Armature.001", "Sign.001", "Tête/头.001"], names
    assert bpy.data.objects["-ball.001"].data.shape_keys.key_blocks["Wide"].value == 0.5
    np.testing.assert_allclose(artist.bounds("Sign.001")[:, 2], 2, atol=1e-3)
    originals = np.concatenate([artist.bounds("Tête/头"), artist.bounds("-ball")])
    offset = ((artist.bounds("-ball.001") - artist.bounds("-ball"))[0, 0], 0, 0)
    assert 1 < offset[0] / np.ptp(originals[:, 0]) < 1.5
    for name, colour in (("Tête/头", (1, 0, 0)), ("-ball", (0, 1, 0))):
        np.testing.assert_allclose(artist.colour_on(f"{name}.001"), colour, atol=0.02)
        for frame in (1, 6, 11):
            bpy.context.scene.frame_set(frame)
            np.testing.assert_allclose(artist.bounds(f"{name}.001"), artist.bounds(name) + offset, atol=0.05)


def check_polykiln_s_refusal_is_shown():
    bpy.data.objects["Cube"].data.clear_geometry()
    bpy.ops.polykiln.build()
    artist.wait(until="Selection: ")
    assert artist.session().messages[0].icon == "CANCEL" and len(bpy.data.objects) == 3
    assert bpy.ops.polykiln.build.poll()


def check_progress_is_shown_and_cancel_ends_the_program():
    artist.choose_script(
        "print(json.dumps([os.getpid(), sys.argv[1:], [*os.environ]]), flush=True)\n"
        "print('bâking: 40%', file=sys.stderr, flush=True)\n"
        "time.sleep(600)"
    )
    with mock.patch.dict(os.environ, PYTHONPATH="blender's", PYTHONUSERBASE="blender's", POLYKILN_MARK="kept"):
        bpy.ops.polykiln.build()
        artist.wait(until="bâking: 40%")
    pid, arguments, variables = json.loads((artist.session().running.job.folder / "stdout").read_text())
    assert arguments[-4:] == ["--triangles", "10000", "--texture-size", "2048"]
    assert {"PYTHONPATH", "PYTHONUSERBASE", "POLYKILN_MARK"}.intersection(variables) == {"POLYKILN_MARK"}
    bpy.ops.polykiln.cancel()
    assert artist.panel() == "Cancelled."
    with raises(ProcessLookupError, ""):
        os.kill(pid, 0)


def check_a_crash_is_shown():
    artist.choose_script("sys.exit('MemoryError: full\\nLocation: here')")
    bpy.ops.polykiln.build()
    artist.wait(until="polykiln stopped with code 1. MemoryError: full")


def check_opening_a_file_cancels():
    bpy.ops.polykiln.build()
    artist.wait(until="s. Exporting")
    bpy.ops.wm.read_homefile(use_empty=True)
    assert "Cancelled" in artist.panel() and not artist.session().running


def check_disabling_cancels_and_leaves_nothing():
    bpy.ops.polykiln.build()
    artist.wait(until="s. Exporting")
    session, timer = artist.session(), artist.session().running.timer
    bpy.ops.preferences.addon_disable(module=artist.MODULE)
    try:
        assert not bpy.app.timers.is_registered(timer) and session.leave_file not in bpy.app.handlers.load_pre
        assert not hasattr(bpy.context.scene, "polykiln")
    finally:
        bpy.ops.preferences.addon_enable(module=artist.MODULE)


def check_a_selection_with_no_surface_is_refused():
    for selection in ([], [bpy.data.objects["Camera"]]):
        artist.select(*selection)
        with raises(RuntimeError, "Select a mesh"):
            bpy.ops.polykiln.build()


def check_a_missing_program_is_explained():
    with mock.patch.dict(os.environ, PATH=str(Path.cwd())), raises(RuntimeError, "not on Blender's PATH.*Preferences"):
        bpy.ops.polykiln.build()
    artist.choose_program(Path("gone").absolute())
    with raises(RuntimeError, "gone is not a program"):
        bpy.ops.polykiln.build()


def failure_of(scenario):
    try:
        bpy.ops.wm.read_homefile()
        artist.choose_program("")
        scenario()
        assert not list(Path(os.environ["TMPDIR"]).glob("polykiln-*")), "A temporary folder is left."
        with raises(ChildProcessError, ""):  # No child is left.
            os.waitpid(-1, os.WNOHANG)
    except Exception:
        return traceback.format_exc()
    return None


if __name__ == "__main__":
    artist.install()
    Path("failures.json").write_text(json.dumps({name: failure_of(globals()[name]) for name in sys.argv[1:]}))
