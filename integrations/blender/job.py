"""One build: three programs in turn, in a temporary folder.

Blender's glTF exporter and importer hold the interface, and change the mode and the selection, so a second Blender runs
them. A job holds none of Blender's data, which undo would free under it.
"""

import json
import os
import re
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .programs import BuildError, Child, blender_command, polykiln_environment

_SOURCE = "selection.glb"


class Job:
    def __init__(self, polykiln: Path, *, triangles: int, texture_size: int) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="polykiln-", ignore_cleanup_errors=True)
        self.folder = Path(self._temporary.name)
        self.report: dict[str, Any] = {}
        self.warnings: list[str] = []
        self._command = [os.fspath(polykiln), "build", _SOURCE, "-o", "out", "--json", "--lods", "1"]
        self._command += ["--triangles", str(triangles), "--texture-size", str(texture_size)]
        self._child: Child | None = None
        self._started = time.monotonic()
        self._steps = self._run()

    def advance(self) -> str | None:
        """Never waits. Says what is going on, or None once the folder holds the result."""
        doing = next(self._steps, None)
        return doing and f"{time.monotonic() - self._started:.0f} s. {doing}"

    def close(self) -> None:
        if self._child:
            self._child.stop()
        self._temporary.cleanup()

    def _run(self) -> Iterator[str]:
        yield from self._run_blender("to_gltf.py", "Exporting")
        self.warnings += json.loads((self.folder / "warnings.json").read_text("utf-8"))
        child = self._child = Child(self._command, self.folder, polykiln_environment())
        while child.exit_code() is None:
            yield f"Building. {child.last_line()}"
        self.report = _report_of(child)
        self.warnings += map(_without_file_name, self.report["warnings"])
        yield from self._run_blender("from_gltf.py", "Importing")

    def _run_blender(self, script: str, doing: str) -> Iterator[str]:
        # Its own temporary files then go with the folder, however it ends.
        environment = os.environ | dict.fromkeys(("TMPDIR", "TEMP"), str(self.folder))
        child = self._child = Child(blender_command(script), self.folder, environment)
        while child.exit_code() is None:
            yield doing
        if child.exit_code():
            raise _crash(f"{doing} glTF", child)


def _report_of(child: Child) -> dict[str, Any]:
    try:
        report = json.loads(child.output())
    except ValueError:
        report = None
    if isinstance(report, dict) and "error" in report:
        raise BuildError(_without_file_name(report["error"]))
    if child.exit_code():
        raise _crash("polykiln", child)
    if not isinstance(report, dict) or "levels" not in report:
        raise BuildError("The program gave no report. Check that Preferences > Add-ons > polykiln names polykiln.")
    return report


def _crash(what: str, child: Child) -> BuildError:
    print(log := child.log())
    # Blender follows an operator's exception with lines that say only where it was called.
    cause = [child.last_line(), *re.findall(r"^\w+Error: .*", log, re.MULTILINE)][-1]
    return BuildError(f"{what} stopped with code {child.exit_code()}. {cause}".strip())


def _without_file_name(message: str) -> str:
    """The user has never seen that file."""
    return message.replace(_SOURCE, "Selection")
