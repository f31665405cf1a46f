"""The options that fit an asset to a platform: presets, targets, byte budgets and compression."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option


@dataclass(frozen=True, kw_only=True)
class PlatformOptions:
    preset: tuple[str, ...] | None = option(
        None,
        "Platforms",
        values.NAMES,
        "NAME[,NAME...]",
        "Take defaults from web, mobile, desktop, godot, unity, unreal, painter, or a .toml file of your own.",
    )
    target: tuple[str, ...] | None = option(
        None,
        "Platforms",
        values.NAMES,
        "NAME[,NAME...]",
        "Build these targets of the recipe, or these presets, each into a folder of its name. Default: the recipe's.",
    )
