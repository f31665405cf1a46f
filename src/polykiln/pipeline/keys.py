"""How the keys and tables of a TOML file are declared, and the kinds of value that several take."""

import re
from dataclasses import MISSING, field
from typing import Any

from polykiln.pipeline import values
from polykiln.pipeline.values import Kind, numbers

ORIGIN = 0.0, 0.0, 0.0
SHARE, LENGTH = values.number(0, 1), values.number(1e-9, 1e9)
SEED = values.whole_number(0, 2**32 - 1)
COORDINATE = values.number(-1e12, 1e12)
POINT = numbers("three numbers, such as [0, 1.5, 0]", *[COORDINATE] * 3)


def _parse_name(value: object) -> str:
    if not isinstance(value, str) or not value:
        raise values.refuse("a name in quotes", value)
    return value


NAME = Kind(_parse_name, {})


def key(kind: Kind, default: object = MISSING) -> Any:
    return field(default=default, metadata={"kind": kind})


def table(kind: type, default: object = None) -> Any:
    return field(default=default, metadata={"table": kind})


def tables(kind: type) -> Any:
    return field(default=(), metadata={"tables": kind})


def list_of(item: Kind, noun: str, least: int, most: int) -> Kind:
    """Where one item is enough, text stands for a list of it."""

    def parse(value: object) -> tuple[Any, ...]:
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list) or not least <= len(items) <= most:
            raise values.refuse(f"a list of {f'{least} to' if least else 'up to'} {most:,} {noun}", value)
        parsed = []
        for number, each in enumerate(items, 1):
            try:
                parsed.append(item.parse(each))
            except ValueError as error:
                raise ValueError(f"is a list of {noun}, of which number {number} {error}") from None
        return tuple(parsed)

    return Kind(parse, {})


def span(least: float, most: float, example: str) -> Kind:
    """One number stands for both ends."""
    wanted = f"a number from {least:g} to {most:g}, or the least and the most, such as {example}"

    def parse(value: object) -> tuple[float, float]:
        ends = numbers(wanted, *[values.number(least, most)] * 2, least=1).parse(value)
        if ends[0] > ends[-1]:
            raise values.refuse(wanted, value)
        return ends[0], ends[-1]

    return Kind(parse, {})


def factors(count: int, example: str) -> Kind:
    """One number stands for all of them. A negative one mirrors."""
    wanted = f"a number other than 0, or {count} of them, such as {example}"

    def parse(value: object) -> tuple[float, ...]:
        given = numbers(wanted, *[values.number(-1e9, 1e9)] * count, least=1).parse(value)
        if len(given) not in (1, count) or min(map(abs, given)) < 1e-9:
            raise values.refuse(wanted, value)
        return tuple(given) * (count // len(given))

    return Kind(parse, {})


def _parse_color(value: object) -> tuple[float, ...]:
    if isinstance(value, str) and re.fullmatch(r"#[0-9a-fA-F]{6}", value):
        # Late, since --help reads this module.
        import numpy as np

        from polykiln.geometry.color import srgb_to_linear

        value = srgb_to_linear(np.array(list(bytes.fromhex(value[1:]))) / 255).tolist()
    color: tuple[float, ...] = numbers(
        '"#rrggbb", or three linear numbers from 0 to 1', *[values.number(0, 1)] * 3
    ).parse(value)
    return color


COLOR = Kind(_parse_color, {})
