"""Whether a GPU is worth looking for. Asking the drivers takes half a second, and this takes none."""

import sys
from pathlib import Path

# Mesa's and AMD's drivers, NVIDIA's, and Windows' GPU as WSL shares it.
_DEVICE_FILES = ("dri/renderD*", "nvidiactl", "dxg")


def may_have_gpu() -> bool:
    return sys.platform != "linux" or any(any(Path("/dev").glob(pattern)) for pattern in _DEVICE_FILES)
