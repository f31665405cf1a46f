"""The recipes that come with polykiln. Importing this is cheap."""

from pathlib import Path

from polykiln.pipeline import values

NOISE_SUFFIX = ".noise.toml"
PRESETS = ("marble", "granite", "rust", "cracked_mud", "wood", "moss", "grime", "plaster", "patches")


def preset_path(name: str) -> Path:
    return Path(__file__).with_name(name + NOISE_SUFFIX)


def recipe_path(name_or_path: object) -> Path:
    """A word with no dot or slash names a preset. It raises a `ValueError`, as a key's kind does."""
    if not isinstance(name_or_path, str) or any(mark in name_or_path for mark in "./\\"):
        path: Path = values.PATH.parse(name_or_path)
        return path
    if (name := name_or_path.lower().replace("-", "_").replace(" ", "_")) not in PRESETS:
        wanted = f"a NAME{NOISE_SUFFIX}, or one of {', '.join(PRESETS)}"
        raise values.refuse(wanted, name_or_path, values.did_you_mean(name, PRESETS))
    return preset_path(name)


# For a key that names a preset or a recipe. It gives the path of either.
NOISE_RECIPE = values.Kind(recipe_path, {})
