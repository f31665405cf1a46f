"""What Windows and macOS do differently, acted out on any system."""

import ast
import errno
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest
from bad_files import textured_fbx
from model_files import colors_of, image_file, read, saved

import polykiln
from polykiln.core.errors import PolykilnError
from polykiln.formats import isolation, linked_files
from polykiln.pipeline.file_names import Folder
from polykiln.pipeline.output import publish

PACKAGE = Path(polykiln.__file__).parent
POSIX_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
# They are missing on some system, or have another width there.
UNPORTABLE = re.compile(
    r"\b(os\.(fork|get[e]?uid|killpg|mkfifo|pread|pwrite|setsid|statvfs|sysconf|uname)|signal\.SIG(KILL|HUP|ALRM|PIPE)"
    r"|np\.(u?long|longdouble|float128)|c_u?long)\b"
)


def hold_open(monkeypatch, refusals):
    """The next so many moves fail, as Windows fails them while another program has the file open."""
    move, left = Path.replace, [*range(refusals)]

    def replace(source, target):
        if not left:
            return move(source, target)
        left.pop()
        error = PermissionError(errno.EACCES, "Access is denied")
        error.winerror = 5
        raise error

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr("polykiln.core.files._PAUSES_SECONDS", (0, 0, 0))


def test_a_file_that_is_open_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    saved(tmp_path / "a.glb", b"old")
    hold_open(monkeypatch, 3)
    publish(tmp_path, {"a.glb": b"new"}, [])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"new"]


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, monkeypatch):
    saved(tmp_path / "a.glb", b"old")
    hold_open(monkeypatch, 100)
    with pytest.raises(PolykilnError, match=r"a\.glb is read-only, or open in another program"):
        publish(tmp_path, {"a.glb": b"new"}, [])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("name", [r"D:\art\a.png", "D:/art/a.png", "file:///D:/art/a.png"])
def test_a_texture_on_another_drive_is_looked_for_there_and_then_beside_the_model(name, monkeypatch):
    monkeypatch.setattr(linked_files, "PurePath", PureWindowsPath)
    places = [str(PureWindowsPath("C:/models") / place) for place in linked_files._places(name)]
    assert places[:3] == [r"D:\art\a.png", r"C:\models\art\a.png", r"C:\models\a.png"]


def test_a_texture_on_a_share_is_looked_for_only_beside_the_model(monkeypatch):
    monkeypatch.setattr(linked_files, "PurePath", PureWindowsPath)
    places = list(linked_files._places(r"\\studio\share\art\a.png"))
    assert PureWindowsPath("art/a.png") in places and not any(place.anchor for place in places)


@pytest.mark.parametrize("suffix", ["obj", "fbx"])
def test_a_texture_that_is_named_in_windows_1252_is_found(tmp_path, suffix):
    saved(tmp_path / "Caf\u00e9.png", image_file([[7]]))
    saved(tmp_path / "a.mtl", b"newmtl gr\xfcn\nmap_Kd Caf\xe9.png\n")
    files = {
        "obj": b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl gr\xfcn\nf 1/1 2/1 3/1\n",
        "fbx": textured_fbx("CafX.png").replace(b"CafX", b"Caf\xe9"),
    }
    scene = read(tmp_path / f"a.{suffix}", files[suffix])
    assert not scene.warnings and colors_of(scene.materials[0]) == [7]


def test_a_decoders_failure_is_not_taken_for_a_timeout_where_killing_leaves_the_same_status(monkeypatch):
    stop = isolation._stop

    def stop_as_windows_does(worker, **options):
        stop(worker, **options)
        worker.returncode = 1

    monkeypatch.setattr(isolation, "_stop", stop_as_windows_does)
    with pytest.raises(PolykilnError, match="failed with ZeroDivisionError"):
        isolation.isolated("builtins:exec", "1 / 0", {}, subject="it", size=0)


def test_a_worker_leaves_its_libraries_a_standard_input_that_never_blocks():
    code = """import os, pickle
from polykiln.core.processes import take_pipes
requests, replies = take_pipes()
print("noise", flush=True)
pickle.dump((os.read(0, 9), requests.read()), replies)
replies.flush()"""
    done = subprocess.run([sys.executable, "-c", code], input=b"a\r\n\x1ab", capture_output=True, check=True)
    assert pickle.loads(done.stdout) == (b"", b"a\r\n\x1ab")


def test_a_model_in_a_folder_of_any_script_converts_under_a_narrow_console(tmp_path):
    folder = tmp_path / "\u6728 \u00e9t\u00e9"
    saved(folder / "\u76ae.png", image_file([[7]]))
    source = saved(folder / "\u50cf.fbx", textured_fbx("\u76ae.png"))
    narrow = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONWARNDEFAULTENCODING": "1"}
    command = [sys.executable, "-W", "error::EncodingWarning", "-m", "polykiln", "convert"]
    done = subprocess.run([*command, source, folder / "\u50cf.glb"], env=narrow, capture_output=True, check=False)
    assert done.returncode == 0 and b"Warning" not in done.stderr, done.stderr
    assert b"image/png" in (folder / "\u50cf.glb").read_bytes()


def test_no_module_needs_what_only_some_systems_have():
    for path in PACKAGE.rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        assert not UNPORTABLE.search(text), path
        if any(f"import {name}" in text for name in POSIX_MODULES):
            imports = [node for node in ast.parse(text).body if isinstance(node, ast.Import)]
            assert not POSIX_MODULES & {alias.name for node in imports for alias in node.names}, path


def test_every_system_can_hold_the_packages_own_files():
    for _, folders, files in os.walk(PACKAGE):
        names, folder = [*folders, *files], Folder()
        assert [folder.claim(name, "") for name in names] == names
