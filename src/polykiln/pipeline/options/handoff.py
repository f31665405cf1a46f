"""The options that say which files the asset is handed over as."""

from dataclasses import dataclass

from polykiln.pipeline import values
from polykiln.pipeline.options.declaration import option

FORMATS = ("glb", "fbx", "obj")
ENGINE_FORMATS = {"godot": "glb", "unity": "fbx", "unreal": "fbx"}

_FORMAT = values.choice(*FORMATS)


def _parse_formats(value: object) -> tuple[str, ...]:
    items = [item.strip() for item in value.split(",")] if isinstance(value, str) else value
    return tuple(dict.fromkeys(map(_FORMAT.parse, items if isinstance(items, list | tuple) and items else [value])))


_ONE = f"({'|'.join(FORMATS)})"
_FORMAT_LIST = values.Kind(
    _parse_formats,
    {
        "anyOf": [
            {"type": "array", "items": _FORMAT.schema, "minItems": 1},
            {"type": "string", "pattern": f"^{_ONE}(, *{_ONE})*$"},
        ]
    },
)


@dataclass(frozen=True, kw_only=True)
class HandoffOptions:
    format: tuple[str, ...] | None = option(
        None,
        "Hand-off",
        _FORMAT_LIST,
        "glb|fbx|obj,...",
        "The model files to write. Default: the engine's, or else glb.",
    )
    engine: str | None = option(
        None,
        "Hand-off",
        values.choice(*ENGINE_FORMATS),
        "|".join(ENGINE_FORMATS),
        "Name levels and collision as this engine expects, and add the script that imports them.",
    )

    @property
    def formats(self) -> tuple[str, ...]:
        """The engine's own is always among them."""
        needed = [ENGINE_FORMATS[self.engine]] if self.engine else []
        return tuple(dict.fromkeys([*(self.format or ()), *needed])) or ("glb",)
