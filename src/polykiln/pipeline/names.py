"""What a source's parts, materials and polygroups are called in texture sets, the id map and messages."""

from collections.abc import Iterable, Sequence

from polykiln.compiler.bake.ids import IdNames
from polykiln.core.material import Material
from polykiln.pipeline.flatten import Group


def material_names(materials: Sequence[Material]) -> list[str]:
    return distinct(material.name or "default" for material in materials)


def distinct(names: Iterable[str]) -> list[str]:
    """A repeat gets `.2`, `.3` and so on."""
    uses: dict[str, int] = {}
    result = []
    for name in names:
        chosen = name
        while chosen in uses:
            uses[name] += 1
            chosen = f"{name}.{uses[name]}"
        uses[chosen] = 1
        result.append(chosen)
    return result


def id_names(groups: Sequence[Group], part_names: Sequence[str], materials: Sequence[Material], by: str) -> IdNames:
    """Blank where `by` says to ignore them."""
    parts = [part_names[group.part] for group in groups]
    within_parts = [f"{part}/{group.name}" if group.name else part for part, group in zip(parts, groups, strict=True)]
    of_groups = {"all": within_parts, "polygroup": within_parts, "part": parts, "material": [""] * len(groups)}[by]
    return IdNames(of_groups, material_names(materials) if by in ("all", "material") else [""] * len(materials))


def listed(names: list[str], most: int = 8) -> str:
    kept = list(dict.fromkeys(name or "unnamed" for name in names))
    return ", ".join(kept[:most]) + (f" and {len(kept) - most} more" if len(kept) > most else "")
