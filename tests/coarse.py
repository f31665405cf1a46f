"""polykiln takes enough samples for a model of a million triangles. For one of a thousand, a tenth serve.

No test's own measure changes, and each of these also has a test at its true count.
Nothing built so may reach the user's cache.
"""

import contextlib
from unittest import mock

_FEWER = {
    "bounds": ("compiler.simplify.nearness._SAMPLES", 20_000),
    "appearance": ("measure.appearance._RAYS_PER_VIEW", 4000),
    "comparison": ("measure.compare._RAYS_PER_VIEW", 10_000),
    "motion": ("measure.motion._SAMPLES", 400),
    "pages": ("inspection.page.viewer.SIZE", (240, 180)),
    "ptex": ("geometry.ptex.refining._SMOOTH_QUADS", 1 << 12),
    "wraps": ("compiler.geometry_image.domain._WRAP_CELLS", 48),
}


@contextlib.contextmanager
def coarse(*names):
    """Also a decorator."""
    with contextlib.ExitStack() as stack:
        for target, count in map(_FEWER.get, names):
            stack.enter_context(mock.patch(f"polykiln.{target}", count))
        yield
