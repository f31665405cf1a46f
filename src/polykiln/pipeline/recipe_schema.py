"""The JSON Schema of recipes, folder recipes and presets, for editors."""

from typing import Any

from polykiln.pipeline import values
from polykiln.pipeline.options import DECLARATIONS
from polykiln.pipeline.options.declaration import recipe_key
from polykiln.pipeline.recipe import FOLDER_RECIPE, RECIPE_VERSION, TARGET_NAME

_OWN_KEYS: dict[str, dict[str, Any]] = {
    "version": {"const": RECIPE_VERSION, "description": "The recipe format. Default: 1."},
    "source": values.PATHS.schema
    | {"description": "The model to build, or a list of files to combine, relative to the recipe."},
    "output": values.PATH.schema | {"description": "The output folder, relative to the recipe."},
    "targets": {
        "description": "A table of options for each platform. Each is built into a folder of its name.",
        "type": "object",
        "propertyNames": {"pattern": f"^{TARGET_NAME}$"},
        "additionalProperties": {"$ref": "#"},
    },
    "overrides": {
        "description": f"In a folder's {FOLDER_RECIPE}: a table of options for the files that match each pattern.",
        "type": "object",
        "additionalProperties": {"$ref": "#"},
    },
    "skip": values.SWITCH.schema | {"description": f"In a folder's {FOLDER_RECIPE}: leave these files out."},
}


def recipe_schema() -> dict[str, Any]:
    properties = dict(_OWN_KEYS)
    for name, declared in zip(map(recipe_key, DECLARATIONS), DECLARATIONS.values(), strict=True):
        properties[name] = declared.kind.schema | {"description": declared.help}
        if "_" in name:
            properties[name.replace("_", "-")] = {"$ref": f"#/properties/{name}"}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "polykiln recipe",
        "type": "object",
        "additionalProperties": False,
        "properties": properties,
    }
