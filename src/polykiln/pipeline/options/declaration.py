"""How an option is declared."""

from dataclasses import field
from typing import Any, NamedTuple

from polykiln.pipeline.values import Kind


class Declaration(NamedTuple):
    group: str
    kind: Kind
    placeholder: str
    help: str


def option(default: object, group: str, kind: Kind, placeholder: str, help: str) -> Any:
    """It is also a key, as `keys.key` makes one, so a class of options can be read as a table."""
    return field(default=default, metadata={"kind": kind, "declaration": Declaration(group, kind, placeholder, help)})
