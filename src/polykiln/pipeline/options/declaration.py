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
    return field(default=default, metadata={"declaration": Declaration(group, kind, placeholder, help)})
