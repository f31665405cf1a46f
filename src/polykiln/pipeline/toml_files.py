"""How every TOML file is read, and its version taken."""

import tomllib
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError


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
