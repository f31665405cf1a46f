"""Child processes that run one of our modules."""

import os
import subprocess
import sys
from collections.abc import Sequence
from typing import BinaryIO

# Under a program with no console, Windows would open one for each worker.
_NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def start_worker(
    module: str, *arguments: str, buffered: bool = True, inherited: Sequence[int] = ()
) -> "subprocess.Popen[bytes]":
    """With pipes to its input and output. What it prints as errors is dropped."""
    # The worker must find the same modules as this process, however that came by its path.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        bufsize=-1 if buffered else 0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        pass_fds=inherited,
        creationflags=_NO_WINDOW,
    )


def take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """In a worker: its requests and its replies, moved out of the reach of libraries.

    Those print, and must not do so among the replies. On Windows, loading one waits for any read of standard input.
    """
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies
