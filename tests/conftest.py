import functools
import gc
import importlib
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import polykiln
from polykiln.core.kernels import KERNELS
from polykiln.core.parallel import thread_count
from polykiln.core.progress import unreported
from polykiln.pipeline.first_run import compile_in_workers
from polykiln.runtime.environment import Environment

# No deadline: the first example may have to compile a kernel.
settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

# Each holds its own shaders and fixtures, and beyond this many the slowest module alone sets the time.
MOST_WORKERS = 8
# The folders whose modules take longest go first, so that no worker is left with one of them at the end.
SLOW_FOLDERS = "runtime", "pipeline/viewing", "docs", "blender", "synth", "pipeline"


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return min(thread_count(), MOST_WORKERS)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """Of two workers, one takes all the renderer's tests. Side by side, they would both compile the same shaders."""
    from xdist.scheduler import LoadFileScheduling

    class KeepingTheRendererTogether(LoadFileScheduling):
        def _split_scope(self, nodeid):
            is_kept = self.numnodes == 2 and nodeid.startswith("tests/runtime/")
            return "tests/runtime" if is_kept else super()._split_scope(nodeid)

    return KeepingTheRendererTogether(config, log) if config.getvalue("dist") == "loadfile" else None


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Compiles the missing kernels before the workers start, which would each compile them, one at a time."""
    # As in the command. Its idle threads spin, on cores that the other workers need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    package = Path(polykiln.__file__).parent
    for path in sorted(package.rglob("*.py")):
        if b"\n@kernel" in path.read_bytes():
            importlib.import_module(".".join(path.relative_to(package.parent).with_suffix("").parts))
    if missing := [kernel for kernel in KERNELS if not kernel.is_compiled()]:
        print(f"Compiling {len(missing)} kernels")
        compile_in_workers(missing, unreported)


def pytest_configure():
    """Rewriting the asserts makes millions of small objects, and collecting after every 700 takes a fifth of that."""
    gc.set_threshold(20_000)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [not item.nodeid.startswith(f"tests/{folder}/") for folder in SLOW_FOLDERS])


def pytest_collection_finish():
    """What is loaded by now stays to the end, and every full collection would scan it again."""
    gc.collect()
    gc.freeze()


def pytest_sessionfinish():
    """Or native libraries would report what is frozen as leaked."""
    gc.unfreeze()


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("POLYKILN_CORPUS"):
        pytest.skip("POLYKILN_CORPUS is not set")
    return Path(os.environ["POLYKILN_CORPUS"])


@pytest.fixture(scope="session", autouse=True)
def _each_panorama_is_blurred_once():
    """That is most of what a small renderer costs, and nothing writes to the result."""

    @functools.lru_cache(8)
    def blurred(gpu, texels=None, dtype=None, shape=None):
        return Environment(gpu, None if texels is None else np.frombuffer(texels, dtype).reshape(shape))

    def environment(gpu, radiance):
        return blurred(gpu) if radiance is None else blurred(gpu, radiance.tobytes(), radiance.dtype, radiance.shape)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("polykiln.runtime.outfit.Environment", environment)
        yield
