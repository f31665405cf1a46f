"""What a file in a library inherits from the recipes of the folders above it."""

from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from polykiln.pipeline.recipe import FOLDER_RECIPE, Recipe, read_folder_recipe


def folder_recipes(source: Path, root: Path) -> list[Path]:
    """Those that exist, from `root` down to the source's folder."""
    folders = (root / folder for folder in reversed(source.relative_to(root).parents))
    return [path for folder in folders if (path := folder / FOLDER_RECIPE).is_file()]


def inherited_by(source: Path, root: Path) -> list[Recipe]:
    """Each folder's recipe, then those of its overrides that match, in the order written."""
    inherited = []
    for path in folder_recipes(source, root):
        recipe, relative = read_folder_recipe(path), source.relative_to(path.parent)
        inherited += [recipe, *(table for pattern, table in recipe.overrides.items() if _matches(pattern, relative))]
    return inherited


def library_output(root: Path) -> Path | None:
    """The output folder that a library's own recipe names."""
    return read_folder_recipe(root / FOLDER_RECIPE).output if (root / FOLDER_RECIPE).is_file() else None


def _matches(pattern: str, relative: PurePath) -> bool:
    """As in a .gitignore, but blind to case: a pattern with no inner slash matches a name at any depth."""
    text = pattern.replace("\\", "/").casefold().rstrip("/")
    steps = [step for step in text.split("/") if step not in ("", ".")]
    return _leads(steps if "/" in text else ["**", *steps], [part.casefold() for part in relative.parts])


def _leads(steps: list[str], parts: list[str]) -> bool:
    """Whether the steps match the path, or a folder above it."""
    reached = {0}
    for step in steps:
        if step == "**":
            reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], step)}
    return bool(reached)
