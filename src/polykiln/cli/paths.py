"""Paths on the command line, which mean the same whatever the shell has expanded."""

import glob
import os
from argparse import ArgumentTypeError
from pathlib import Path


def path_argument(text: str) -> Path:
    """An unset shell variable must not stand for the current folder."""
    if not text:
        raise ArgumentTypeError("the name is empty")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (the method raises for a name such as ~drafts)


def clip_files(word: str) -> list[Path]:
    """Commas part the items, as in every other list, unless they are in a file's name."""
    items = [word] if os.path.lexists(word) else word.split(",")
    return [match for item in items for match in matches(Path(item))]


def matches(source: Path) -> list[Path]:
    """Windows shells leave wildcards to the program. Brackets stay text, as they do there."""
    if os.path.lexists(source) or not {"*", "?"} & set(str(source)):
        return [source]
    return sorted(map(Path, glob.glob(str(source).replace("[", "[[]")))) or [source]  # noqa: PTH207 (may be absolute)
