"""Settles the options of each target from presets, recipes and flags."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.forms import NotStreamable
from polykiln.pipeline.options.parsing import override
from polykiln.pipeline.presets import load_presets, preset_names
from polykiln.pipeline.recipe import Recipe
from polykiln.pipeline.values import did_you_mean


@dataclass(frozen=True)
class Target:
    name: str | None  # None where there are no targets
    options: Options
    output: Path | None  # its own folder
    presets: tuple[Path, ...]

    @property
    def tags(self) -> tuple[str, ...]:
        """What a part may name, to appear here."""
        return tuple(dict.fromkeys(filter(None, [self.name, *(path.stem for path in self.presets)])))


def settle_targets(recipes: Sequence[Recipe], flags: Mapping[str, Any]) -> list[Target]:
    """`recipes` run from the most general to the most particular."""
    declared = list(dict.fromkeys(name for recipe in recipes for name in recipe.targets))
    chosen = _merged([*(recipe.options for recipe in recipes), flags]).get("target") or declared
    known = [*declared, *preset_names()]
    for name in chosen:
        if name not in known:
            hint = did_you_mean(name, known) or f" Choose from {', '.join(dict.fromkeys(known))}."
            raise PolykilnError(f"there is no target {name}.{hint}")
    return [_settle(name, recipes, flags) for name in dict.fromkeys(chosen)] or [_settle(None, recipes, flags)]


def _settle(name: str | None, recipes: Sequence[Recipe], flags: Mapping[str, Any]) -> Target:
    """A target's tables come after every general one, so that a platform's budget holds for all that it ships."""
    tables = [recipe.targets[name] for recipe in recipes if name and name in recipe.targets]
    general, own = (_merged([each.options for each in group]) for group in (recipes, tables))
    own_presets = own.get("preset", (name,) if name in preset_names() else ())
    presets = load_presets([*flags.get("preset", general.get("preset", ())), *own_presets])
    settled = _merged([*(preset.options for preset in presets), general, own, flags])
    try:
        # What they stand for is in the other options, so two targets that come to the same share their work.
        options = replace(Options(**settled), preset=None, target=None)
    except NotStreamable as error:
        setters = [preset.path.stem for preset in presets if error.option in preset.options]
        raise PolykilnError(f"{error} The preset {setters[-1]} sets it." if setters else str(error)) from None
    output = next((table.output for table in reversed(tables) if table.output), None)
    return Target(name, options, output, tuple(preset.path for preset in presets))


def _merged(layers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return functools.reduce(override, layers, {})
