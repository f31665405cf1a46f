"""`--fail-on`."""

from typing import Any

from polykiln.pipeline.options.library import LibraryOptions


def judged(report: dict[str, Any], options: LibraryOptions) -> dict[str, Any]:
    """The report, with an `error` if it has warnings of the kinds that fail it."""
    warned = zip(report["warning_kinds"], report["warnings"], strict=True)
    failing = [f"[{kind}] {text}" for kind, text in warned if kind in options.fail_on]
    return report | {"error": f"{report['source']}: it fails on {' '.join(failing)}"} if failing else report
