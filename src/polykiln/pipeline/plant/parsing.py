"""From a `.plant.toml` to a `Grammar`, strictly: a key that is misspelt or misplaced is an error."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline import values
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.keys import COLOR, NAME, SHARE
from polykiln.pipeline.toml_files import read_toml, take_version
from polykiln.pipeline.values import Kind, choice, did_you_mean, number, numbers, whole_number
from polykiln.synth.plant.grammar import BARKS, Grammar, Leaf, Rule, Shoot, Spray, Stem
from polykiln.synth.plant.growth import MOST_METRES, MOST_PARTS

GRAMMAR_VERSION = 1
_MOST_RULES, _MOST_SHOOTS, _MOST_STEPS, _MOST_PICTURES = 64, 16, 64, 4
_METRES, _ROLL = number(1e-4, MOST_METRES), number(0, 180)


def _profile(item: Kind) -> Kind:
    def parse(value: object) -> tuple[Any, ...]:
        items = value if isinstance(value, list) else [value]
        if not 1 <= len(items) <= _MOST_STEPS:
            raise values.refuse(f"one value, or a list of up to {_MOST_STEPS}", value)
        return tuple(map(item.parse, items))

    return Kind(parse, {})


def _parse_colors(value: object) -> tuple[Any, ...]:
    is_one = isinstance(value, list) and bool(value) and isinstance(value[0], int | float)
    return tuple(_profile(COLOR).parse([value] if is_one else value))


def _parse_shoots(value: object) -> tuple[Shoot, ...]:
    if not isinstance(value, list) or len(value) > _MOST_SHOOTS:
        raise values.refuse(f'a list of up to {_MOST_SHOOTS} tables, such as [{{ rule = "twig", count = 5 }}]', value)
    shoots = []
    for index, table in enumerate(value, 1):
        given = _parsed(table, SHOOT_KEYS, f"number {index}: ", needs="rule")
        if {"count", "spacing"} <= given.keys():
            raise ValueError(f"number {index}: give count or spacing, not both.")
        shoots.append(Shoot(**given))
    return tuple(shoots)


_COLORS = Kind(_parse_colors, {})
SHOOT_KEYS = {
    "rule": NAME,
    "count": whole_number(1, MOST_PARTS),
    "spacing": _METRES,
    "whorl": whole_number(1, 64),
    "along": numbers("two shares from 0 to 1, such as [0.3, 1]", SHARE, SHARE),
    "angles": _profile(number(0, 180)),
    "lengths": _profile(number(0, 100)),
    "turn": number(-360, 360),
    "spread": number(0, MOST_METRES),
    "jitter": SHARE,
    "chance": SHARE,
}
_RULE_KEYS = {
    "length": _METRES,
    "shortest": number(0, MOST_METRES),
    "tropism": _profile(number(-20, 20)),
    "gnarl": number(0, 5),
    "grows": Kind(_parse_shoots, {}),
}
_STEM_KEYS = {"radius": SHARE, "taper": _profile(number(0.01, 10)), "flare": number(0, 5), "colors": _COLORS}
_LEAF_KEYS = {"width": number(1e-3, 4), "outline": _profile(SHARE), "lobes": whole_number(0, 8), "roll": _ROLL}
RULE_TABLES: dict[str, tuple[type[Rule], dict[str, Kind]]] = {
    "stems": (Stem, _RULE_KEYS | _STEM_KEYS),
    "leaves": (Leaf, _RULE_KEYS | _LEAF_KEYS | {"colors": _COLORS}),
    "sprays": (Spray, _RULE_KEYS | {"shows": NAME, "droop": number(-1, 1), "roll": _ROLL}),
}
PLANT_KEYS = {"start": NAME, "bark": choice(*BARKS), "triangles": whole_number(16, 200_000)}


def read_grammar(path: Path) -> Grammar:
    with blaming(path):
        return parse_grammar(read_toml(path, "grammar", max_mib=1))


def parse_grammar(table: Mapping[str, Any]) -> Grammar:
    given = dict(table)
    take_version(given, "grammar", GRAMMAR_VERSION)
    try:
        groups = {title: given.pop(title, {}) for title in RULE_TABLES}
        grammar = Grammar(**_parsed(given, PLANT_KEYS, "", needs="start"), rules=_rules(groups))
        _check_names(grammar)
    except ValueError as error:
        raise PolykilnError(str(error)) from None
    return grammar


def _rules(groups: Mapping[str, Any]) -> dict[str, Rule]:
    rules: dict[str, Rule] = {}
    for title, (kind, keys) in RULE_TABLES.items():
        if not isinstance(groups[title], dict):
            raise ValueError(f"{title} must be tables with names, each of which starts with [{title}.NAME].")
        for name, table in groups[title].items():
            if name in rules:
                raise ValueError(f"two rules are called {name}. Rename one.")
            if len(rules) == _MOST_RULES:
                raise ValueError(f"a grammar may have {_MOST_RULES} rules at most.")
            rules[name] = rule = kind(**_parsed(table, keys, f"in {title}.{name}, ", needs="shows"))
            if isinstance(rule, Leaf) and not any(rule.outline):
                raise ValueError(f"in {title}.{name}, outline is 0 all along. Make its widest value 1.")
    return rules


def _parsed(table: object, keys: Mapping[str, Kind], where: str, needs: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"{where}a table of keys is wanted, not {table!r:.60}.")
    parsed = {}
    for key, value in table.items():
        if key not in keys:
            is_misplaced = key == "version" or key in PLANT_KEYS
            hint = did_you_mean(key, [*keys, *([] if where else RULE_TABLES)]) or f" It takes {', '.join(keys)}."
            raise ValueError(f"{where}there is no key {key}.{' Put it at the top.' if is_misplaced else hint}")
        try:
            parsed[key] = keys[key].parse(value)
        except ValueError as error:
            raise ValueError(f"{where}{key} {error}") from None
    if needs in keys and needs not in parsed:
        raise ValueError(f'{where}{needs} is missing. Name a rule, as in {needs} = "NAME".')
    return parsed


def _check_names(grammar: Grammar) -> None:
    rules = grammar.rules
    shown = {name: rule.shows for name, rule in rules.items() if isinstance(rule, Spray)}
    starts = [("start names", grammar.start), *((f"{name} shows", start) for name, start in shown.items())]
    grown = [(f"{name} grows", shoot.rule) for name, rule in rules.items() for shoot in rule.grows]
    for user, name in starts + grown:
        if name not in rules:
            raise ValueError(f"{user} {name}, but no rule is called that.{did_you_mean(name, rules)}")
    for user, name in starts:
        if rules[name].length is None:
            raise ValueError(f"{user} {name}, which has no parent to take a length from. Give it one, in metres.")
    if len({*shown.values()}) > _MOST_PICTURES:
        raise ValueError(f"its sprays may show {_MOST_PICTURES} different rules at most, since each takes a texture.")
    for name, start in shown.items():
        reached = [start]
        for each in reached:
            reached += sorted({shoot.rule for shoot in rules[each].grows} - {*reached})
        if inner := next((each for each in reached if each in shown), None):
            raise ValueError(f"{name} shows {start}, which leads to the spray {inner}. Grow stems and leaves there.")
