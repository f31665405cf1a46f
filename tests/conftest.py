import functools
import os
from pathlib import Path

import pytest
from hypothesis import settings

from polykiln.runtime.environment import Environment

# No deadline: the first example may have to compile a kernel.
settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("POLYKILN_CORPUS"):
        pytest.skip("POLYKILN_CORPUS is not set")
    return Path(os.environ["POLYKILN_CORPUS"])


@pytest.fixture(scope="module")
def one_studio():
    """Blurring the light is most of what a small renderer costs, so a module's renderers share it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("polykiln.runtime.outfit.Environment", functools.cache(Environment))
        yield
