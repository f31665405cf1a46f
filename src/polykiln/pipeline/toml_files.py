"""What recipes, scene files and distance fields share: how they are read, and some kinds of value."""

import re
import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.geometry.color import srgb_to_linear
from polykiln.pipeline import values
from polykiln.pipeline.values import Kind, numbers


def read_toml(path: Path, noun: str, max_mib: int = 8) -> dict[str, Any]:
    try:
        if path.exists() and not path.is_file():
            raise PolykilnError(f"it is not a file. Name a {noun} file or a model.")
        if path.stat().st_size > max_mib << 20:
            raise PolykilnError(f"a {noun} file may take {max_mib} MiB at most.")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        repr(table)  # messages quote values, and tomllib admits some too long or too deep to print
        if noun != "grammar" and path.name.lower().endswith(".plant.toml") and "start" in table:
            raise PolykilnError("it is a plant's grammar. Grow it with polykiln synth plant, which writes a GLB.")
        return table
    except OSError as error:
        raise PolykilnError(f"cannot read the {noun}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise PolykilnError(f"a {noun} must be UTF-8 text. Save it again in that encoding.") from None
    except (ValueError, RecursionError) as error:
        hint = " Put a path with backslashes in single quotes." if "'\\'" in str(error) or "hex" in str(error) else ""
        raise PolykilnError(f"this is not valid TOML: {error}.{hint}") from None


def take_version(table: dict[str, Any], noun: str, known: int) -> None:
    version = table.pop("version", known)
    if str(version) != str(known):
        raise PolykilnError(f"this polykiln reads {noun}s of version {known}, not {version!r}.")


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
        value = srgb_to_linear(np.array(list(bytes.fromhex(value[1:]))) / 255).tolist()
    color: tuple[float, ...] = numbers(
        '"#rrggbb", or three linear numbers from 0 to 1', *[values.number(0, 1)] * 3
    ).parse(value)
    return color


COLOR = Kind(_parse_color, {})
