"""Plain text for people, and JSON and exit codes for programs."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

# Exit codes. A failed asset in a batch is a finding too.
FINDINGS, BAD_INPUT, INTERRUPTED = 1, 2, 130


def printable(text: str) -> str:
    """Names come from files, so control characters are shown rather than obeyed."""
    return "".join(mark if mark.isprintable() else mark.encode("unicode_escape").decode() for mark in text)


def print_lines(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def print_error(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: Mapping[str, Any]) -> None:
    print(json.dumps(value), flush=True)


def print_failure(message: str, *, as_json: bool) -> None:
    print_error(message)
    if as_json:
        print_json({"error": message})


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print_error(f"Warning: {warning}")


def print_page(path: Path | str | None) -> None:
    if path:
        print_lines(f"Open {path} in a browser to see it.")


def motion_text(motion: Mapping[str, Any], diagonal: float) -> str:
    errors = f"mean error {motion['mean'] / diagonal:.3%}, max {motion['max'] / diagonal:.3%}"
    if motion["clip"] is not None:
        return f"{errors} in {motion['clip']} at {motion['seconds']:.2f} s"
    return errors if motion["morph"] is None else f"{errors} at the morph target {motion['morph']}"


def table_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]


def size_text(byte_count: int) -> str:
    return f"{byte_count / 1e6:.1f} MB" if byte_count >= 1e6 else f"{byte_count / 1e3:.1f} kB"
