"""What `--loose-maps` may ask for. It is parsed before any stage is imported."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from polykiln.pipeline import values
from polykiln.pipeline.options.maps import LOOSE_MAPS, MATERIAL_MAPS

GREY_MAPS = ("occlusion", "roughness", "smoothness", "metallic", "opacity", "height", "curvature", "thickness")
FLAT_CHANNELS = ("0", "1")
# The blue of Unity's mask says where a detail map applies, which with no mask is everywhere.
PACKINGS = {"orm": ("occlusion", "roughness", "metallic"), "mask": ("metallic", "occlusion", "1", "smoothness")}
NAMES = tuple(dict.fromkeys((*MATERIAL_MAPS, *GREY_MAPS, *LOOSE_MAPS, *PACKINGS)))

_LABEL = re.compile(r"\w[\w-]{0,31}")


class Request(NamedTuple):
    name: str  # one of `NAMES`, or what the user calls a packing of their own
    label: str  # what stands for it in file names
    parts: tuple[str, ...]  # a map, or a packing's channels


def plain_request(name: str) -> Request:
    return Request(name, name, PACKINGS.get(name, (name,)))


def with_unnamed(requests: Sequence[Request] | None, names: Iterable[str]) -> list[Request]:
    """Adds the maps that are written whether or not they are asked for."""
    asked = {request.name: request for request in requests or ()}
    return list(({name: plain_request(name) for name in names} | asked).values())


def maps_to_bake(requests: Sequence[Request] | None) -> tuple[str, ...]:
    """Those that no material could supply. A packing alone does not add occlusion, which a scan's colour holds."""
    needed = {part for request in requests or () for part in request.parts if part in LOOSE_MAPS}
    needed |= {request.name for request in requests or ()} & {"occlusion"}
    return tuple(name for name in ("occlusion", *LOOSE_MAPS) if name in needed)


def _parse_request(item: object) -> Request:
    if not isinstance(item, str):
        raise ValueError(f"must list the names of maps, not {item!r}.")
    label, is_labelled, content = (word.strip() for word in item.rpartition("="))
    parts = tuple(part.strip() for part in content.split("+"))
    if is_labelled and not _LABEL.fullmatch(label):
        raise ValueError(f"cannot call a map {label[:40]!r}. Use up to 32 letters, digits, _ and -.")
    if len(parts) == 1:
        request = plain_request(values.choice(*NAMES).parse(content))
        return request._replace(label=label or request.label)
    if not is_labelled or label in NAMES:
        raise ValueError(f"needs a name of your own for the packing {content[:60]}, as in packed={content[:60]}.")
    if len(parts) > 4:
        raise ValueError(f"packs {len(parts)} channels into {label}, and an image has 4.")
    for part in parts:
        if part not in GREY_MAPS + FLAT_CHANNELS:
            raise ValueError(
                f"cannot pack {part[:40]!r} into a channel. Choose from {', '.join(GREY_MAPS + FLAT_CHANNELS)}."
            )
    if {*parts} <= {*FLAT_CHANNELS}:
        raise ValueError(f"packs no map into {label}.")
    return Request(label, label, parts)


def _parse_requests(value: object) -> tuple[Request, ...]:
    items = value.split(",") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
    if list(items) == ["none"]:
        return ()
    requests = tuple(dict.fromkeys(map(_parse_request, items)))
    for words in ([each.name for each in requests], [each.label.casefold() for each in requests]):
        if len(set(words)) < len(words):
            raise ValueError(f"names {max(words, key=words.count)} twice. Drop one.")
    return requests


_ITEM = {"type": "string", "minLength": 1}
REQUESTS = values.Kind(_parse_requests, {"anyOf": [_ITEM, {"type": "array", "items": _ITEM}]})
