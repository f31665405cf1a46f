"""An asset's source, found through the report beside it, and put where the build put the asset."""

import contextlib
import json
import os
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.pipeline import values
from polykiln.pipeline.options import DECLARATIONS, Options


class Source(NamedTuple):
    path: Path | None  # None where no report names a file that is still there
    up: str | None
    unit: str | None
    asset_from_source: F64_2D


def describe_placement(options: Options, output_from_scene: F64_2D) -> dict[str, Any]:
    """For a build's report: how its source, once read, comes to stand where the asset does."""
    matrix = output_from_scene @ rotation_from_degrees(options.rotate or (0, 0, 0))
    return {"up": options.up, "unit": options.unit, "matrix": matrix.tolist()}


def report_of(asset: Path) -> Path:
    return asset.with_name(f"{asset.stem}.report.json")


def source_of(asset: Path, given: Path | None = None) -> Source:
    """A `given` file is placed as the report says only if it has the source's name. A damaged report counts as none."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        report = json.loads(report_of(asset).read_bytes())
        placed: dict[str, Any] = report.get("placement") or {}
        up, unit = (placed.get(name) and DECLARATIONS[name].kind.parse(placed[name]) for name in ("up", "unit"))
        matrix = np.array(placed.get("matrix", np.eye(4)), float).reshape(4, 4)
        named = values.PATH.parse((report.get("source") or report["high"]).replace("\\", "/"))
        if np.isfinite(matrix).all() and (given is None or given.name == named.name):
            return Source(given or _found(named, report["output"], asset), up, unit, matrix)
    return Source(given, None, None, np.eye(4))


def as_built(file: Path, asset: Path, warnings: list[str]) -> Source:
    """Where `file` is the very source of the asset, it stands as the build placed it, and a warning says so."""
    source = source_of(asset)
    is_moved = source.up not in (None, "y") or source.unit not in (None, "m")
    is_moved |= not np.allclose(source.asset_from_source, np.eye(4), rtol=0, atol=1e-9)
    if not (is_moved and source.path and source.path.samefile(file)):
        return Source(file, None, None, np.eye(4))
    warnings.append(f"{file} was placed as the build placed it, by {report_of(asset)}.")
    return source


def _found(named: Path, output: str, asset: Path) -> Path | None:
    """Both paths start from the folder in which the build ran. That is likely above the asset, or the current one."""
    above, depth = asset.absolute().parents, len(PureWindowsPath(output).parts) - 1
    folders = [*above[depth : depth + 1], Path(), *above]
    candidates = [*(folder / named for folder in folders), asset.parent / named.name]
    return next((each for each in candidates if os.path.isfile(each) and not each.samefile(asset)), None)  # noqa: PTH113
