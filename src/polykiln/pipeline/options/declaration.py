"""How an option of any command is declared, spelt and checked."""

from collections.abc import Callable, Mapping
from dataclasses import MISSING, field, fields
from typing import Any, NamedTuple

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.values import Kind

REQUIRED = MISSING


class Declaration(NamedTuple):
    group: str  # its heading in the help. Blank for the first few flags
    kind: Kind
    placeholder: str
    help: str
    default: object = None


def option(default: object, group: str, kind: Kind, placeholder: str, help: str) -> Any:
    return same_as(Declaration(group, kind, placeholder, help, default))


def same_as(declared: Declaration) -> Any:
    """It is also a key, as `keys.key` makes one, so a class of options can be read as a table."""
    return field(default=declared.default, metadata={"kind": declared.kind, "declaration": declared})


def declarations_of(options: type) -> dict[str, Declaration]:
    return {each.name: each.metadata["declaration"] for each in fields(options)}


def recipe_key(name: str) -> str:
    """A name that Python reserves ends in an underscore there alone."""
    return name.removesuffix("_")


def flag_of(name: str) -> str:
    return "--" + recipe_key(name).replace("_", "-")


def parse_declared(
    declarations: Mapping[str, Declaration], given: Mapping[str, object], spell: Callable[[str], str] = flag_of
) -> dict[str, Any]:
    """Those that are declared. None counts as not given, and messages name an option as `spell` does."""
    return {
        name: parse_value(declarations[name].kind, spell(name), value)
        for name, value in given.items()
        if name in declarations and value is not None
    }


def parse_value(kind: Kind, label: str, value: object) -> Any:
    try:
        return kind.parse(value)
    except ValueError as error:
        raise PolykilnError(f"{label} {error}") from None
