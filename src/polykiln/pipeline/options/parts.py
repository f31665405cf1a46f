"""The options that decide what becomes of the source's parts."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option


@dataclass(frozen=True, kw_only=True)
class PartOptions:
    combine: bool = option(
        False, "Parts", values.SWITCH, "", "Build one asset from all the sources, and name it after the first."
    )
    merge: bool = option(
        False,
        "Parts",
        values.SWITCH,
        "",
        "Fuse the parts into one mesh, with one atlas for each blend mode. Parts that move stay apart.",
    )
    static: bool = option(
        False, "Parts", values.SWITCH, "", "Freeze the model as it rests: drop its rig, morph targets and clips."
    )
    without: tuple[str, ...] | None = option(
        None, "Parts", values.NAMES, "NAME[,NAME...]", "Leave these parts out, with all below them. Takes * and ?."
    )
    keep_hidden: bool = option(
        False, "Parts", values.SWITCH, "", "Keep the surfaces that cannot be seen from outside, such as an interior."
    )
