"""The template of `--map-name`, and the file names that it gives."""

import re
from typing import NamedTuple

from polykiln.pipeline import values
from polykiln.pipeline.file_names import recognisable_file_name

DEFAULT_TEMPLATE = "{asset}.{set}.{level}.{map}.{tile}"
_LONGEST_TEMPLATE = 100
_FIELD = re.compile(r"([._-]?)\{([^{}]*)\}")


class Owner(NamedTuple):
    """Whose map a file is. A field is blank where there is nothing to tell apart."""

    asset: str
    material: str
    set: str = ""
    level: str = ""
    tile: str = ""


_FIELDS = (*Owner._fields, "map")


def stem_of(template: str, owner: Owner, label: str) -> str:
    """A blank field takes one separator with it. A tile's number is never left out, since programs look for it."""
    template += ".{tile}" * ("{tile}" not in template)
    texts = owner._asdict() | {"map": label, "material": recognisable_file_name(owner.material)}
    stem = _FIELD.sub(lambda field: texts[field[2]] and field[1] + texts[field[2]], template)
    first = _FIELD.match(template)
    return stem.lstrip("._-") if first and not texts[first[2]] else stem


def _parse_template(value: object) -> str:
    example = "as in T_{asset}_{set}_{level}_{map}"
    if not isinstance(value, str) or len(value) > _LONGEST_TEMPLATE:
        raise ValueError(f"must be a text of up to {_LONGEST_TEMPLATE} letters, {example}.")
    fields = [name for _, name in _FIELD.findall(value)]
    for name in fields:
        if name not in _FIELDS:
            raise ValueError(f"has no field {{{name}}}. Choose from {', '.join(_FIELDS)}.")
    if not re.fullmatch(r"[\w.-]*", _FIELD.sub("", value)) or value.startswith((".", "-")):
        raise ValueError(f"must be a file name with no folder: fields, with letters, digits, . _ and -, {example}.")
    if "map" not in fields or not {"asset", "material"} & {*fields}:
        raise ValueError("must hold {map}, and {asset} or {material}, so that files do not replace each other.")
    if re.search(r"\.(png|tiff?|exr|dds|ktx2|jpe?g|tga)$", value, re.IGNORECASE):
        raise ValueError("must not end in an extension: the map format adds that.")
    return value


TEMPLATE = values.Kind(_parse_template, {"type": "string", "pattern": r"\{map\}", "maxLength": _LONGEST_TEMPLATE})
