"""Presets: files of default options. Ours lie beside this module, and a user's may extend them."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.recipe import is_recipe, read_preset
from polykiln.pipeline.values import did_you_mean

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Preset:
    path: Path
    options: Mapping[str, Any]


@functools.cache
def preset_names() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))


def load_presets(names: Sequence[str]) -> list[Preset]:
    """Each comes once, after those that it extends."""
    loaded: dict[str, Preset] = {}

    def load(name: str, extending: tuple[str, ...]) -> None:
        path = _path_of(name)
        real = os.path.realpath(path)
        if real in extending:
            raise PolykilnError(f"{path}: this preset extends itself.")
        if real not in loaded:
            options = read_preset(path)
            for base in options.get("preset", ()):
                load(base, (*extending, real))
            loaded[real] = Preset(path, options)

    for name in names:
        load(name, ())
    return list(loaded.values())


def _path_of(name: str) -> Path:
    if is_recipe(Path(name)):
        return Path(os.path.expanduser(name))  # noqa: PTH111 (the method raises for a name such as ~draft.toml)
    if name not in (known := preset_names()):
        hint = did_you_mean(name, known) or f" Choose from {', '.join(known)}, or name a .toml file."
        raise PolykilnError(f"there is no preset {name}.{hint}")
    return _FOLDER / f"{name}.toml"
