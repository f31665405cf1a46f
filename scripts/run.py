"""Sets up .venv in this clone if need be, then runs the demo or the tests: `python scripts/run.py demo|test`.

Further arguments go to `polykiln demo` or to pytest. `setup` only installs, with the development tools.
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
    # An editable install compiles nothing, and where Python may not write bytecode every start would pay for that.
    compileall.compile_dir(ROOT / "src", quiet=1)
    stamps[requirement].write_text(wanted)


def main():
    if sys.version_info < (3, 11):  # noqa: UP036 (this script is the first thing that an older Python meets)
        sys.exit("polykiln needs Python 3.11 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, module = TASKS[sys.argv[1]]
    install(requirement)
    if module:
        folder = ROOT if module == ["pytest"] else None
        sys.exit(subprocess.call([PYTHON, "-m", *module, *sys.argv[2:]], cwd=folder))


if __name__ == "__main__":
    main()
