"""Sets up .venv in this clone if need be, then runs the demo or the tests: `python scripts/run.py demo|test`.

Further arguments go to `polykiln demo` or to pytest. `setup` only installs, with the development tools.
The tests run on every core. The longest are left to `-m long`. A file that is named runs whole, in one process.
"""

import compileall
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What each task installs, and the module that it then runs.
TASKS = {"demo": (".", ["polykiln", "demo"]), "test": (".[dev]", ["pytest"]), "setup": (".[dev]", [])}
# A module stays on one worker, with its fixtures, in the order that tests/conftest.py gives. A crash ends the run.
ON_EVERY_CORE = ["--numprocesses=auto", "--dist=loadfile", "--no-loadscope-reorder", "--max-worker-restart=0"]


def install(requirement):
    """Installs again only when pyproject.toml has changed or the clone has moved."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)).hexdigest()
    stamps = {".": ENVIRONMENT / "installed", ".[dev]": ENVIRONMENT / "installed-dev"}
    if PYTHON.exists() and any(
        stamp.exists() and stamp.read_text() == wanted for stamp in (stamps[requirement], stamps[".[dev]"])
    ):
        return
    print(f"Installing into {ENVIRONMENT}", file=sys.stderr)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    if subprocess.call([*pip, "--editable", requirement], cwd=ROOT):
        sys.exit("The installation failed, for the reason above.")
    stamps[requirement].write_text(wanted)


def main():
    if sys.version_info < (3, 11):  # noqa: UP036 (this script is the first thing that an older Python meets)
        sys.exit("polykiln needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, module = TASKS[sys.argv[1]]
    install(requirement)
    # An editable install compiles nothing, and where Python may not write bytecode every start would pay for that.
    compileall.compile_dir(ROOT / "src", quiet=1)
    arguments, folder = sys.argv[2:], None
    if module == ["pytest"]:
        names_a_file = any(each.partition("::")[0].endswith(".py") for each in arguments)
        arguments, folder = arguments if names_a_file else [*ON_EVERY_CORE, "-m", "not long", *arguments], ROOT
    if module:
        sys.exit(subprocess.call([PYTHON, "-m", *module, *arguments], cwd=folder))


if __name__ == "__main__":
    main()
