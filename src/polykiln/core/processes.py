"""Child processes that run one of our modules."""

import os
import subprocess
import sys
from collections.abc import Sequence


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
    )
