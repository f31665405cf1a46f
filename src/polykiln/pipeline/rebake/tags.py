"""What the names of parts say about which high belongs to which low."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from polykiln.core.scene import Node

Side = Literal["high", "low"]

_TAGS: dict[Side, re.Pattern[str]] = {
    "high": re.compile(r"(high|hi)(poly|res)?|hp"),
    "low": re.compile(r"(low|lo)(poly|res)?|lp"),
}
# Maya's namespaces and paths, which differ between the two files.
_SCOPE = re.compile(r"^.*[:|]", re.DOTALL)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"\d+|[^\W\d_]+")
# Keeps the time linear in a deep tree.
_MOST_NAMES = 32


def readings(names: Sequence[str], side: Side) -> list[str]:
    """What a part with these names, its own first, may be called on the other side. The likeliest come first.

    That is a name without its tag and whatever follows that, or else the part's own name, without any `_LOD0`.
    """
    split = list(map(_words, names))
    tagged = [stem for words in split for stem in _stems(words, side)]
    own = split[0][:-2] if split[0][-2:] == ["lod", "0"] else split[0]
    return [stem for stem in (*tagged, "".join(own)) if stem]


def _words(name: str) -> list[str]:
    return _WORD.findall(_WORD_START.sub(" ", _SCOPE.sub("", name, count=1)).casefold())


def _stems(words: list[str], side: Side) -> Iterator[str]:
    places = [place for place, word in enumerate(words) if _TAGS[side].fullmatch(word)]
    for place in reversed(places):
        yield "".join(words[:place] if place else words[2:] if words[1:2] in (["poly"], ["res"]) else words[1:])


def names_of(nodes: Sequence[Node], node: int, mesh_name: str) -> list[str]:
    """The node's, its mesh's, then its ancestors': a group called `gun_high` tags all that it holds."""
    names = [nodes[node].name or mesh_name, mesh_name]
    parent = nodes[node].parent
    while parent is not None and len(names) < _MOST_NAMES:
        names.append(nodes[parent].name)
        parent = nodes[parent].parent
    return names


def side_of(names: Sequence[str]) -> Side | None:
    """By the first name that has a tag. In `high_wall_low` the last tag counts."""
    for name in names:
        for word in reversed(_words(name)):
            for side, tag in _TAGS.items():
                if tag.fullmatch(word):
                    return side
    return None
