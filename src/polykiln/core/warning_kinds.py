"""Warnings that know their kind, so that `--fail-on` never depends on their wording."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

WarningKind: TypeAlias = Literal[
    "missing-file", "dropped", "damaged", "budget", "atlas", "rig", "mirror", "ignored", "machine", "other"
]
WARNING_KINDS: tuple[WarningKind, ...] = get_args(WarningKind)


class KindedWarning(str):
    """It is still a string, so it passes through every list of warnings as it is."""

    kind: WarningKind


def warning(kind: WarningKind, text: str) -> str:
    kinded = KindedWarning(text)
    kinded.kind = kind
    return kinded


def kind_of(text: str, default: WarningKind = "other") -> WarningKind:
    return text.kind if isinstance(text, KindedWarning) else default


def of_kind(kind: WarningKind, warnings: Iterable[str]) -> tuple[str, ...]:
    """Those that have a kind already keep it."""
    return tuple(warning(kind_of(text, kind), text) for text in warnings)


def about(subject: str, text: str) -> str:
    """The same warning, after the name of the file that it concerns."""
    named = f"{subject}: {text}"
    return warning(text.kind, named) if isinstance(text, KindedWarning) else named
