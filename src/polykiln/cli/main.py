"""The `polykiln` program: exit codes, and errors as one line."""

import contextlib
import gc
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from polykiln.cli.arguments import parse_arguments
from polykiln.cli.printing import BAD_INPUT, INTERRUPTED, print_failure
from polykiln.core.errors import PolykilnError


def main() -> NoReturn:
    # OpenBLAS would start a spinning thread per core as NumPy loads, to multiply 4 x 4 matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing makes objects that all stay alive, and collecting after every 700 scans them again and again.
    gc.set_threshold(10_000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A launcher with no console, such as pythonw, leaves the streams as None.
    sys.stdout, sys.stderr = (stream or Path(os.devnull).open("w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = run(sys.argv[1:])
    except BrokenPipeError:
        status = 1
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    # An orderly exit would wait for background work that nobody wants any more, then free gigabytes piece by piece.
    os._exit(status)


def run(words: Sequence[str]) -> int:
    try:
        arguments = parse_arguments(words)
        from polykiln.cli.commands import COMMANDS

        return COMMANDS[arguments.command](arguments)
    except PolykilnError as error:
        message, status = str(error), BAD_INPUT
    except KeyboardInterrupt:
        message, status = "Interrupted.", INTERRUPTED
    print_failure(message, as_json="--json" in words)
    return status
