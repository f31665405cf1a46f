"""From tables to a `Field`, strictly: a key that is misspelt, misplaced or lacks its partner is an error."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, fields
from typing import Any, TypeVar

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.fields import keys
from polykiln.pipeline.values import Kind
from polykiln.synth.sdf.edits import Edit, Field, Group, Noise, Repeat, Stroke

FIELD_VERSION = 1
_MOST_EDITS, _DEEPEST_GROUP, _MOST_TABLES = 100_000, 16, 8
_SHAPE, _VERSION = values.choice(*keys.SHAPES), values.whole_number(1, 1000)
# For what other tools offer, where the nearest spelling would mislead.
_ADVICE = {
    "shape": {"capsule": "Did you mean stroke?", "cube": "Did you mean box?", "plane": "Use a large box."},
    "op": {"union": "Did you mean add?", "difference": "Did you mean subtract?"}
    | {f"smooth_{op}": "Any op is smooth with a blend." for op in ("union", "subtract", "subtraction", "intersection")},
    "mirror": dict.fromkeys(("xy", "xz", "yz", "xyz"), 'List several as ["x", "z"].'),
}

Table = Mapping[Any, Any]
Made = TypeVar("Made")


def parse_field(table: Table) -> Field:
    given = _by_name(table, "")
    try:
        if (version := _value(_VERSION, "version", given.pop("version", 1))) > FIELD_VERSION:
            raise ValueError(f"it is of version {version}, and this release reads {FIELD_VERSION}. Upgrade polykiln.")
        listed = given.pop("edits", [])
        parsed = _parsed(given, keys.FIELD, ["version", "edits"])
        return Field(edits=_edits(listed, "", itertools.count(1)), **parsed)
    except ValueError as error:
        raise PolykilnError(str(error)) from None


def _edits(listed: object, outer: str, counter: Iterator[int]) -> tuple[Edit, ...]:
    """`outer` is the number of their group, such as `3.`."""
    if not isinstance(listed, list | tuple) or not listed or not all(isinstance(each, Mapping) for each in listed):
        header = ".".join(["edits"] * (outer.count(".") + 1))
        raise ValueError(f"edits must be a list of one or more tables, each of which starts with [[{header}]].")
    if outer.count(".") > _DEEPEST_GROUP:
        raise ValueError(f"groups lie more than {_DEEPEST_GROUP} deep.")
    made = []
    for index, table in enumerate(listed, 1):
        name = table.get("name")
        label = f"edit {outer}{index}" + (f" ({name[:40]!r})" if isinstance(name, str) else "")
        try:
            if next(counter) > _MOST_EDITS:
                raise ValueError(f"the field grows past {_MOST_EDITS:,} edits.")
            made.append(_edit(_by_name(table, f"in {label}, "), label, f"{outer}{index}.", counter))
            if made[0].op != "add":
                raise ValueError(f"there is nothing yet to {made[0].op}. Start the list with an edit that adds.")
        except ValueError as error:
            raise PolykilnError(f"in {label}, {error}") from None
    return tuple(made)


def _edit(given: dict[str, Any], label: str, number: str, counter: Iterator[int]) -> Edit:
    if "shape" not in given and "edits" not in given:
        raise ValueError(f"shape is missing. Choose from {', '.join(keys.SHAPES)}.")
    word = _value(_SHAPE, "shape", given.pop("shape", "group"))
    kind, shape_keys = keys.SHAPES[word]
    own = {"edits": _edits(given.pop("edits", []), number, counter)} if kind is Group else {}
    noise, repeat = (_tables(given.pop(key, []), key) for key in ("noise", "repeat"))
    for key in (key for key in given if key not in shape_keys | keys.EDIT):
        if key == "version" or key in keys.FIELD:
            raise ValueError(f"{key} belongs at the top of the file, before the first edit.")
        if key == "edits" or any(key in others for _, others in keys.SHAPES.values()):
            raise ValueError(f"the shape {word} has no {key}. It takes {', '.join(shape_keys) or 'edits'}.")
    parsed = _parsed(given, shape_keys | keys.EDIT, ["shape", "noise", "repeat"])
    parsed.pop("name", None)
    shape: Any = _made(kind, own | {key: parsed.pop(key) for key in shape_keys if key in parsed})
    edit = Edit(shape=shape, label=label, noise=tuple(map(_noise, noise)), repeat=tuple(map(_repeat, repeat)), **parsed)
    _check(edit)
    return edit


def _check(edit: Edit) -> None:
    if bool(edit.depth) != (edit.op in ("emboss", "engrave")):
        raise ValueError("depth is only for the ops emboss and engrave." if edit.depth else f"{edit.op} needs a depth.")
    if edit.op == "paint" and not edit.has_color:
        raise ValueError("paint needs a color.")
    if isinstance(stroke := edit.shape, Stroke):
        if len(stroke.radius) not in (1, 2, len(stroke.points)):
            raise ValueError(
                f"radius needs one number, one for each end, or one for each of {len(stroke.points)} points."
            )
        if not any(stroke.radius):
            raise ValueError("radius must be above 0 somewhere.")


def _noise(table: Table) -> Noise:
    noise = _inner(Noise, table, keys.NOISE, "noise")
    if not noise.depth and not noise.color:
        raise ValueError("noise needs a depth, a color or both.")
    if "cover" in table and not noise.color:
        raise ValueError("noise has a cover but no color to spread.")
    return noise


def _repeat(table: Table) -> Repeat:
    repeat = _inner(Repeat, table, keys.REPEAT, "repeat")
    if repeat.angle is not None and not repeat.around:
        raise ValueError('repeat has an angle but no axis. Add around = "y", say.')
    if any(repeat.center) and not (repeat.around or repeat.scale != 1):
        raise ValueError("repeat has a center, but neither goes around it nor scales. To move it, set position.")
    if not (any(repeat.step) or repeat.around or repeat.scale != 1):
        raise ValueError("repeat leaves every copy in one place. Give it a step, an axis to go around, or a scale.")
    return repeat


def _inner(kind: type[Made], table: Table, kinds: Mapping[str, Kind], key: str) -> Made:
    try:
        return _made(kind, _parsed(table, kinds))
    except ValueError as error:
        raise ValueError(f"in its {key}, {error}") from None


def _tables(value: object, key: str) -> Sequence[Table]:
    tables: Sequence[Any] = value if isinstance(value, list | tuple) else [value]
    if len(tables) > _MOST_TABLES or not all(isinstance(each, Mapping) for each in tables):
        raise ValueError(f"{key} {values.refuse(f'a table in braces, or a list of up to {_MOST_TABLES}', value)}")
    return tables


def _by_name(table: Table, place: str) -> dict[str, Any]:
    given = {str(key).replace("-", "_"): value for key, value in table.items()}
    if len(given) < len(table):
        raise PolykilnError(f"{place}a key is set twice, with - and with _.")
    return given


def _parsed(given: Table, kinds: Mapping[str, Kind], others: Sequence[str] = ()) -> dict[str, Any]:
    for key in (key for key in given if key not in kinds):
        hint = values.did_you_mean(str(key), [*kinds, *others]) or f" Use {', '.join([*kinds, *others])}."
        raise ValueError(f"there is no key {key!r}.{hint}")
    return {key: _value(kinds[key], key, value) for key, value in given.items()}


def _value(kind: Kind, key: str, value: object) -> Any:
    try:
        return kind.parse(value)
    except ValueError as error:
        advice = _ADVICE.get(key, {}).get(str(value).lower())
        message = f"{str(error).partition(' Did you mean')[0]} {advice}" if advice else error
        raise ValueError(f"{key} {message}") from None


def _made(kind: type[Made], parsed: dict[str, Any]) -> Made:
    for each in fields(kind):  # type: ignore[arg-type]
        if each.default is MISSING and each.name not in parsed:
            raise ValueError(f"{each.name} is missing.")
    return kind(**parsed)
