"""The GPU, opened without what drivers print as they are asked."""

import os
import sys
from pathlib import Path

from polykiln.gpu.context import Gpu, shared_gpu

_STDERR = 2


def quiet_gpu() -> Gpu:
    sys.stderr.flush()
    kept = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        return shared_gpu()
    finally:
        os.dup2(kept, _STDERR)
        os.close(kept)
