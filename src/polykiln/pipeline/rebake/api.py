"""`polykiln.bake`."""

import os
from typing import Any

from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options.parsing import parse_path
from polykiln.pipeline.rebake.options import parse_bake_options
from polykiln.pipeline.rebake.run import run_bake


def bake(
    high: str | os.PathLike[str], low: str | os.PathLike[str], output: str | os.PathLike[str], **options: Any
) -> dict[str, Any]:
    """Bake the model `high` onto the model `low`, into the folder `output`, and return what the report holds.

    Each flag of `polykiln bake` is a keyword, as in `map_format="png16"`. Bad input raises `PolykilnError`.
    """
    paths = parse_path("high", high), parse_path("low", low), parse_path("output", output)
    return run_bake(*paths, parse_bake_options(options), Observer())
