"""Reads a `scene.toml`, strictly: a key that is misspelt or misplaced is an error."""

from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.model_names import MISNAMED_FIELD
from polykiln.pipeline.tables import parse_tables
from polykiln.pipeline.toml_files import read_toml, take_version
from polykiln.pipeline.viewing.description import Description

SCENE_VERSION = 1


def read_scene_file(path: Path) -> Description:
    with blaming(path):
        given = read_toml(path, "scene")
        take_version(given, "scene", SCENE_VERSION)
        if "source" in given and "assets" not in given:
            raise PolykilnError("it seems to be a recipe, not a scene. Build it, and name the asset that it writes.")
        if path.name.lower().endswith(".terrain.toml") and not given.keys() & {
            "terrain",
            "assets",
            "instances",
            "crowds",
        }:
            raise PolykilnError(
                "it is a terrain's recipe. Compile it with polykiln terrain, and name what that writes."
            )
        if "edits" in given:
            raise PolykilnError(MISNAMED_FIELD)
        description = parse_tables(Description, given, path.parent)
        if not (description.has_subjects or description.sky or description.clouds or description.ocean):
            raise PolykilnError('the scene has no assets. Add a table [[assets]] with a line such as file = "a.glb".')
        return description
