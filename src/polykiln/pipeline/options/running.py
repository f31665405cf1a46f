"""The options that say where and how a build runs."""

from dataclasses import dataclass
from pathlib import Path

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option

# Hundreds of ordinary builds, or a few dozen with 8K maps.
DEFAULT_CACHE_GB = 4.0


@dataclass(frozen=True, kw_only=True)
class RunningOptions:
    device: str = option(
        "auto",
        "Running",
        values.choice("auto", "cpu", "gpu"),
        "auto|cpu|gpu",
        "Where to bake. Default: on a real GPU where that pays, else on the CPU.",
    )
    threads: int | None = option(
        None, "Running", values.whole_number(1, 1024), "N", "The number of threads. Default: one per core."
    )
    no_cache: bool = option(False, "Running", values.SWITCH, "", "Neither read nor write the stage cache.")
    cache_dir: Path | None = option(
        None, "Running", values.PATH, "DIR", "Where to keep the stage cache. Default: the user's cache folder."
    )
    cache_size: float = option(
        DEFAULT_CACHE_GB,
        "Running",
        values.number(0.001, 1e6),
        "GB",
        f"The most that the stage cache may hold, in gigabytes. Default: {DEFAULT_CACHE_GB:g}.",
    )
    watch: bool = option(
        False, "Running", values.SWITCH, "", "Build again whenever the source, a texture or the recipe is saved."
    )
