"""Finds and runs the programs that do the work: polykiln, and a second Blender with no window."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import bpy

# Time for polykiln to stop its workers, and no longer than the interface can be held.
_SECONDS_TO_STOP = 1.0


class BuildError(Exception):
    """Its text is for the user."""


def find_polykiln(preference: str) -> Path:
    wanted = str(Path(bpy.path.abspath(preference)).expanduser()) if preference else "polykiln"
    if found := shutil.which(wanted):
        return Path(found).absolute()
    cause = f"{wanted} is not a program." if preference else "polykiln is not on Blender's PATH."
    raise BuildError(f"{cause} Install polykiln, and choose its program in Preferences > Add-ons > polykiln.")


def polykiln_environment() -> dict[str, str]:
    """Blender's Python is not polykiln's, and nor is its colour configuration, which OpenImageIO would read."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON") and name != "OCIO"}
    return kept | {"PYTHONIOENCODING": "utf-8"}


def blender_command(script: str) -> list[str]:
    path = str(Path(__file__).parent / "background" / script)
    if not bpy.app.binary_path:  # Blender as a Python module
        return [sys.executable, path]
    return [bpy.app.binary_path, "--background", "--factory-startup", "--python-exit-code", "1", "--python", path]


class Child:
    """A running program. It prints into files, since a pipe that nobody reads would fill and stall it."""

    def __init__(self, command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> None:
        self._output, self._log = folder / "stdout", folder / "stderr"
        with self._output.open("wb") as output, self._log.open("wb") as log:
            try:
                self._process = subprocess.Popen(
                    command,
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=log,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
            except OSError as error:
                raise BuildError(f"{command[0]} did not start: {error.strerror}. Install it again.") from error

    def exit_code(self) -> int | None:
        return self._process.poll()

    def output(self) -> str:
        return self._output.read_text("utf-8", "replace")

    def log(self) -> str:
        return self._log.read_text("utf-8", "replace")

    def last_line(self) -> str:
        return self.log().strip().rpartition("\n")[2]

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_SECONDS_TO_STOP)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
