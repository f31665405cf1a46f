import pytest
from built_assets import QUICK


@pytest.fixture(scope="module")
def shared_stages(tmp_path_factory):
    """A module's builds run each equal stage once. A test that must see one run again passes `no_cache=True`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(QUICK, "no_cache", False)
        patch.setitem(QUICK, "cache_dir", tmp_path_factory.mktemp("stages"))
        yield
