"""OpenSubdiv's tags: `t NAME INTEGERS/NUMBERS/WORDS`, and then that many of each. Their indices count from 0."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import INFINITELY_SHARP, Creases, PolyMesh, Rules
from polykiln.formats.checks import quoted
from polykiln.geometry.polygons import are_edges

# By tag: the field of `Rules` that it sets, and what each of its values means.
_CHOICES: dict[str, tuple[str, dict[Any, Any]]] = {
    "interpolateboundary": ("boundary", {0: "none", 1: "edge-and-corner", 2: "edge-only"}),
    "facevaryinginterpolateboundary": (
        "linear_uvs",
        dict(enumerate(("none", "corners-only", "corners-plus1", "corners-plus2", "boundaries", "all"))),
    ),
    "creasemethod": ("is_chaikin", {"normal": False, "chaikin": True}),
    "smoothtriangles": ("smooth_triangles", {"catmark": False, "smooth": True}),
}
_LISTS = ("crease", "corner", "hole")
_COUNTS = re.compile(r"(\d{1,9})(?:/(\d{0,9}))?(?:/(\d{0,9}))?", re.ASCII)


class _Tag(NamedTuple):
    line: str
    name: str
    integers: list[int]
    numbers: list[float]
    words: list[str]


def with_tags(mesh: PolyMesh, lines: Sequence[str], warnings: list[str]) -> PolyMesh:
    """`mesh` is the whole file's, and each line is what follows a `t`."""
    names = [line.split(maxsplit=1)[0].lower() if line else "" for line in lines]
    if skipped := [name for name in dict.fromkeys(names) if name not in (*_CHOICES, *_LISTS)]:
        warnings.append(f"Subdivision tags of unknown kinds were skipped: {', '.join(map(quoted, skipped[:3]))}.")
    tags = [_parse(line) for line, name in zip(lines, names, strict=True) if name not in skipped]
    choices = dict(_choice(tag) for tag in tags if tag.name in _CHOICES)
    holes = [face for tag in tags if tag.name == "hole" for face in _indices(tag, mesh.face_count, "faces")]
    rules = replace(mesh.rules or Rules(), **choices, is_stated=True, holes=np.unique(np.array(holes, np.int32)))
    return replace(mesh, creases=_creases(mesh, tags), rules=rules)


def tag_lines(mesh: PolyMesh, first_vertex: int, first_face: int) -> Iterator[str]:
    """The creases, corners and holes of a mesh whose vertices and faces are numbered from these."""
    if creases := mesh.creases:
        for (tail, head), sharpness in zip(
            (creases.edges + first_vertex).tolist(), creases.edge_sharpness, strict=True
        ):
            yield f"t crease 2/1/0 {tail} {head} {sharpness!s}\n"
        for vertex, sharpness in zip((creases.vertices + first_vertex).tolist(), creases.vertex_sharpness, strict=True):
            yield f"t corner 1/1/0 {vertex} {sharpness!s}\n"
    for face in mesh.rules.holes.tolist() if mesh.rules else ():
        yield f"t hole 1/0/0 {face + first_face}\n"


def rule_lines(meshes: Sequence[PolyMesh]) -> Iterator[str]:
    """A file has one set of rules: those of its first mesh that is plainly a cage. Defaults go without saying."""
    rules = next((mesh.rules for mesh in meshes if mesh.rules and (mesh.creases or mesh.rules.is_stated)), Rules())
    for name, (field, meanings) in _CHOICES.items():
        for value, meaning in meanings.items():
            if meaning == getattr(rules, field) != getattr(Rules(), field):
                yield f"t {name} {'0/0/1' if isinstance(value, str) else '1/0/0'} {value}\n"


def _fault(line: str, cause: str) -> PolykilnError:
    return PolykilnError(f"the tag {quoted(f't {line}')} {cause}. Correct or remove it.")


def _parse(line: str) -> _Tag:
    name, *values = line.partition("#")[0].lower().split()
    if not (counts := _COUNTS.fullmatch(values.pop(0) if values else "")):
        raise _fault(line, "does not count its values, as in 't crease 2/1/0 4 5 2.5'")
    integers, numbers, words = (int(count or 0) for count in counts.groups())
    if len(values) != integers + numbers + words:
        raise _fault(line, f"promises {integers + numbers + words:,} values but has {len(values):,}")
    try:
        parsed = list(map(int, values[:integers])), list(map(float, values[integers : integers + numbers]))
    except ValueError:
        raise _fault(line, "has a value that is not a number of the kind that it promises") from None
    return _Tag(line, name, *parsed, values[integers + numbers :])


def _choice(tag: _Tag) -> tuple[str, Any]:
    field, meanings = _CHOICES[tag.name]
    values = [*tag.integers, *tag.words]
    if len(values) != 1 or values[0] not in meanings:
        raise _fault(tag.line, f"needs one of {', '.join(map(str, meanings))}")
    return field, meanings[values[0]]


def _indices(tag: _Tag, count: int, things: str) -> list[int]:
    if not all(0 <= index < count for index in tag.integers):
        raise _fault(tag.line, f"is out of range: tags number the {things} from 0 to {count - 1:,}")
    return tag.integers


def _sharpness(tag: _Tag, count: int) -> list[float]:
    """OpenSubdiv's own reader wants one for each vertex of several edges, and uses the first of each two."""
    numbers = tag.numbers[::2] if len(tag.numbers) == len(tag.integers) == 2 * count else tag.numbers
    if len(numbers) not in (1, count) or any(map(math.isnan, numbers)):
        raise _fault(tag.line, "needs one sharpness, or one for each of its edges or vertices")
    return [min(max(number, 0), INFINITELY_SHARP) for number in numbers] * (count if len(numbers) == 1 else 1)


def _creases(mesh: PolyMesh, tags: list[_Tag]) -> Creases | None:
    edges: list[tuple[int, int, float, str]] = []
    corners: list[tuple[int, float]] = []
    for tag in tags:
        vertices = _indices(tag, len(mesh.positions), "vertices") if tag.name in ("crease", "corner") else []
        if tag.name == "corner":
            corners += zip(vertices, _sharpness(tag, len(vertices)), strict=True)
        elif tag.name == "crease":
            # An even number of vertices are pairs, as for OpenSubdiv. An odd number can only be a chain.
            starts = range(0, len(vertices) - 1, 2 - len(vertices) % 2)
            if not starts:
                raise _fault(tag.line, "needs two vertices")
            sharpness = _sharpness(tag, len(starts))
            edges += [
                (vertices[at], vertices[at + 1], each, tag.line) for at, each in zip(starts, sharpness, strict=True)
            ]
    if not edges and not corners:
        return None
    pairs: Array = np.array([edge[:2] for edge in edges], np.int32).reshape(-1, 2)
    for stray in np.flatnonzero(~are_edges(mesh, pairs)):
        raise _fault(edges[stray][3], "names two vertices that share no edge (tags count vertices from 0)")
    return Creases(
        pairs,
        np.array([edge[2] for edge in edges], np.float32),
        np.array([corner[0] for corner in corners], np.int32),
        np.array([corner[1] for corner in corners], np.float32),
    )
