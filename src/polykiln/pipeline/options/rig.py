"""The options for skeletons, weights and clips."""

from dataclasses import dataclass
from pathlib import Path

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option
from polykiln.pipeline.options.levels import MAX_LODS

# What every engine takes.
DEFAULT_INFLUENCES = 4


@dataclass(frozen=True, kw_only=True)
class RigOptions:
    rig: Path | None = option(
        None, "Rig", values.PATH, "FILE", "Take the skeleton, weights, morph targets and clips from this rough model."
    )
    rigid: tuple[str, ...] | None = option(
        None,
        "Rig",
        values.NAMES,
        "NAME[,NAME...]",
        "With a rig from another model, bind these parts to one bone each. Takes * and ?, or loose for all loose ones.",
    )
    clips: tuple[Path, ...] | None = option(
        None,
        "Rig",
        values.PATHS,
        "FILE",
        "Add the animation in these files, by the joints' names, as Mixamo delivers it.",
    )
    influences: tuple[int, ...] | None = option(
        None,
        "Rig",
        values.per_level(1, 8, levels=MAX_LODS),
        "N[,N...]",
        f"The most bones that move one vertex, in every level or in each. Default: {DEFAULT_INFLUENCES}.",
    )
    bones: tuple[int, ...] | None = option(
        None,
        "Rig",
        values.per_level(1, 65_535, levels=MAX_LODS),
        "N[,N...]",
        "The most bones that a level's skin uses. Leaf bones fold into their parents. Default: all.",
    )
