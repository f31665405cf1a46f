"""The names by which engines know a collision mesh."""

import re

# Unreal's, after any Maya namespace. The group is the kind of shape.
PREFIX = re.compile(r"(?:^|:)(UCX|UBX|USP|UCP)_", re.IGNORECASE)
# Godot's, before any number that an exporter has added. The group says that it is convex.
SUFFIX = re.compile(r"[-_$](conv)?colonly[\d._ ]*$", re.IGNORECASE)
_NUMBER = re.compile(r"_\d+$")


def is_collision(name: str) -> bool:
    return bool(PREFIX.search(name) or SUFFIX.search(name))


def is_plainly_collision(name: str) -> bool:
    """Only with its prefix in capitals, since `usp_slide` is as likely a part of a pistol."""
    prefix = PREFIX.search(name)
    return bool(prefix and prefix[1].isupper()) or bool(SUFFIX.search(name))


def owners_of(name: str) -> set[str]:
    """The parts that a name of Unreal's may belong to: it holds the part's own, and perhaps a number."""
    prefix = PREFIX.search(name)
    return {rest := name[prefix.end() :], _NUMBER.sub("", rest)} if prefix else set()
