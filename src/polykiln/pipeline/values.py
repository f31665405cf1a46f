"""The kinds of value that options take. Each reads flag text and typed values alike, and has a JSON Schema."""

import difflib
import math
import os
from collections.abc import Callable, Iterable
from itertools import pairwise
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

_NUMBER_PATTERN = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_PERCENT_SCHEMA = {"type": "string", "pattern": f"^{_NUMBER_PATTERN}%$"}
# Beyond any scene's units, and far enough from overflow that a product of two lengths is still a float32.
_LARGEST_LENGTH = 1e12
# What other tools call things, where the spelling would suggest nothing.
_OTHER_WORDS = {
    **dict.fromkeys(("albedo", "diffuse", "basecolor"), "color"),
    "ao": "occlusion",
    "directx": "down",
    "opengl": "up",
    "tree": "plant",
}


class Kind(NamedTuple):
    parse: Callable[[Any], Any]  # raises a ValueError whose text follows the option's name
    schema: dict[str, Any]


class Length(NamedTuple):
    amount: float
    is_share: bool  # of the model's size, rather than in the scene's units


def did_you_mean(word: str, known: Iterable[str]) -> str:
    known, meant = list(known), _OTHER_WORDS.get(word.lower())
    close = [meant] if meant in known else difflib.get_close_matches(word.lower(), known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def refuse(wanted: str, value: object, hint: str = "") -> ValueError:
    shown = repr(value)
    return ValueError(f"must be {wanted}, not {shown if len(shown) < 60 else shown[:57] + '...'}.{hint}")


def _as_float(value: object) -> float:
    """NaN, which is in no range, for whatever is not a number."""
    if isinstance(value, bool) or not isinstance(value, str | Real):
        return math.nan
    try:
        return float(value)
    except (ValueError, OverflowError):
        return math.nan


def items_of(value: object) -> list[Any]:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",")]
    is_list = isinstance(value, Iterable) and not isinstance(value, dict) and getattr(value, "ndim", 1) > 0
    return list(value) if is_list else [value]  # type: ignore[call-overload]


def _list_of(item: dict[str, Any], least: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def whole_number(least: int, most: int) -> Kind:
    def parse(value: object) -> int:
        amount = _as_float(value)
        if not (least <= amount <= most and amount.is_integer()):
            raise refuse(f"a whole number from {least:,} to {most:,}", value)
        return int(amount)

    return Kind(parse, {"type": "integer", "minimum": least, "maximum": most})


def _written_out(bound: float) -> str:
    return f"{bound:,.12f}".rstrip("0").rstrip(".") if "e" in f"{bound:g}" else f"{bound:g}"


def number(least: float, most: float) -> Kind:
    def parse(value: object) -> float:
        if not least <= _as_float(value) <= most:
            raise refuse(f"a number from {_written_out(least)} to {_written_out(most)}", value)
        return _as_float(value)

    return Kind(parse, {"type": "number", "minimum": least, "maximum": most})


def choice(*words: str) -> Kind:
    def parse(value: object) -> str:
        if not isinstance(value, str) or value not in words:
            raise refuse(f"one of {', '.join(words)}", value, did_you_mean(str(value), words))
        return value

    return Kind(parse, {"enum": list(words)})


def numbers(wanted: str, *kinds: Kind, least: int | None = None) -> Kind:
    """A list with an item of each kind. Those after the first `least` may be left out."""

    def parse(value: object) -> tuple[Any, ...]:
        items = items_of(value)
        try:
            if (least or len(kinds)) <= len(items) <= len(kinds):
                return tuple(kind.parse(item) for kind, item in zip(kinds, items, strict=False))
        except ValueError:
            pass
        raise refuse(wanted, value)

    return Kind(parse, {})


def budgets(least: int, most: int, *, levels: int) -> Kind:
    count = whole_number(least, most)

    def parse(value: object) -> tuple[int, ...]:
        items = items_of(value)
        if not 1 <= len(items) <= levels:
            raise refuse(f"a count, or a list of up to {levels}", value)
        if isinstance(value, str) and any(item.startswith("0") for item in items[1:]):
            raise refuse("written without thousands separators, since commas separate the levels", value)
        counts = tuple(map(count.parse, items))
        if any(finer <= coarser for finer, coarser in pairwise(counts)):
            raise refuse("a list that falls from each level to the next", value)
        return counts

    return Kind(parse, {"anyOf": [count.schema, _list_of(count.schema, 1, levels)]})


def per_level(least: int, most: int, *, levels: int) -> Kind:
    count = whole_number(least, most)

    def parse(value: object) -> tuple[int, ...]:
        if not 1 <= len(items := items_of(value)) <= levels:
            raise refuse(f"a count, or a list of up to {levels}", value)
        return tuple(map(count.parse, items))

    return Kind(parse, {"anyOf": [count.schema, _list_of(count.schema, 1, levels)]})


def names_or_none(*words: str) -> Kind:
    name = choice(*words, "none")

    def parse(value: object) -> tuple[str, ...]:
        named = set(map(name.parse, items_of(value)))
        if "none" in named and len(named) > 1:
            raise refuse("either none or a list of maps", value)
        return tuple(word for word in words if word in named)

    one = f"({'|'.join(words)})"
    in_text = {"type": "string", "pattern": f"^(none|{one}(, *{one})*)$"}
    return Kind(parse, {"anyOf": [{"type": "array", "items": {"enum": list(words)}}, in_text]})


def _length(value: object) -> Length:
    if isinstance(value, str) and value.endswith("%"):
        return Length(_as_float(value[:-1]) / 100, is_share=True)
    return Length(_as_float(value), is_share=False)


def _parse_distance(value: object) -> Length:
    length = _length(value)
    if not 0 < length.amount <= (1 if length.is_share else _LARGEST_LENGTH):
        raise refuse("a length above 0, or a share of the diagonal such as 0.1%", value)
    return length


def _parse_angles(value: object) -> tuple[float, ...]:
    angles = tuple(map(_as_float, items_of(value)))
    if len(angles) != 3 or not all(abs(angle) <= 360 for angle in angles):
        raise refuse("three angles from -360 to 360, such as -90,0,0", value)
    return angles


def _parse_box(value: object) -> tuple[Length, ...]:
    sides = tuple(map(_length, items_of(value)))
    if len(sides) != 6 or not all(abs(side.amount) <= _LARGEST_LENGTH for side in sides):
        raise refuse("six coordinates, such as 0%,10%,0%,100%,100%,100%", value)
    for low, high in zip(sides[:3], sides[3:], strict=True):
        if low.is_share == high.is_share and low.amount >= high.amount:
            raise refuse("a box's low corner followed by its high corner", value)
    return sides


def _parse_switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise refuse("true or false", value)
    return value


def _parse_path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike) or value == "" or "\0" in str(value):
        raise refuse("a path", value)
    return Path(os.path.expanduser(value))  # noqa: PTH111 (the method raises for a name such as ~draft.ply)


def _parse_paths(value: object) -> tuple[Path, ...]:
    paths = tuple(map(_parse_path, [value] if isinstance(value, str) else items_of(value)))
    if not paths:
        raise refuse("a path, or a list of paths", value)
    return paths


def _parse_names(value: object) -> tuple[str, ...]:
    names = tuple(items_of(value))
    if not names or not all(isinstance(name, str) and name for name in names):
        raise refuse("a name, or a list of names", value)
    return names


DISTANCE = Kind(_parse_distance, {"anyOf": [{"type": "number", "exclusiveMinimum": 0}, _PERCENT_SCHEMA]})
ANGLES = Kind(_parse_angles, _list_of({"type": "number", "minimum": -360, "maximum": 360}, 3, 3))
BOX = Kind(_parse_box, _list_of({"anyOf": [{"type": "number"}, _PERCENT_SCHEMA]}, 6, 6))
SWITCH = Kind(_parse_switch, {"type": "boolean"})
PATH = Kind(_parse_path, {"type": "string", "minLength": 1})
NAMES = Kind(_parse_names, {"anyOf": [PATH.schema, {"type": "array", "items": PATH.schema, "minItems": 1}]})
PATHS = Kind(_parse_paths, {"anyOf": [PATH.schema, {"type": "array", "items": PATH.schema, "minItems": 1}]})
