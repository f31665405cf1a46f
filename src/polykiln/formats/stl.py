"""STL to `Scene`. Facet normals are ignored: they say nothing that the corners do not."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from polykiln.core.arrays import F32_2D, F64_1D, F64_2D, I64_1D, U8_1D
from polykiln.core.kernels import kernel
from polykiln.core.mesh import PolyMesh
from polykiln.core.parallel import parallel_map, ranges
from polykiln.core.scene import Node, Scene
from polykiln.formats.checks import check_size, cut_short, damaged
from polykiln.formats.text import (
    PADDING,
    SPACE,
    BadLine,
    decode,
    line_end,
    map_chunks,
    read_number,
    three_letters,
    word_end,
)
from polykiln.formats.values import positions_and_origin

HEADER_BYTES = 84
_FACET = np.dtype([("normal", "V12"), ("corners", "V36"), ("attributes", "V2")])
_FACETS_PER_TASK = 65_536
_VERTEX, _SOLID, _END, _LOOP = (int.from_bytes(word) for word in (b"ver", b"sol", b"end", b"loo"))


def is_binary_stl(head: bytes, size: int) -> bool:
    """Whether the size is the one that the header implies. Many binary headers begin with "solid", as text does."""
    return size == HEADER_BYTES + _FACET.itemsize * int.from_bytes(head[80:HEADER_BYTES], "little")


def is_text_stl(head: bytes) -> bool:
    return b"\0" not in head[80:] and bool(re.match(r"\s*(solid|facet\s)", decode(head), re.IGNORECASE))


def read_stl(path: Path) -> Scene:
    with path.open("rb") as file:
        head = file.read(512)
    size = path.stat().st_size
    if is_text_stl(head) and not is_binary_stl(head, size):
        return _read_text(path)
    if size < HEADER_BYTES:
        raise damaged("the file ends inside its header")
    count, room = int.from_bytes(head[80:HEADER_BYTES], "little"), (size - HEADER_BYTES) // _FACET.itemsize
    if count > room:
        raise cut_short(count, room, "triangles")
    count = count or room  # exporters that stream leave the count at zero
    check_size(triangles=count)
    positions = np.empty((3 * count, 3), np.float32)

    def read(span: tuple[int, int]) -> None:
        facets = np.fromfile(path, _FACET, span[1] - span[0], offset=HEADER_BYTES + span[0] * _FACET.itemsize)
        if len(facets) < span[1] - span[0]:
            raise cut_short(count, span[0] + len(facets), "triangles")
        positions.reshape(-1, 9).view("V36")[slice(*span), 0] = facets["corners"]

    parallel_map(read, ranges(count, _FACETS_PER_TASK))
    return Scene((Node(path.stem, mesh=0),), (_soup(positions, path.stem),), name=path.stem)


def _soup(positions: F32_2D, name: str) -> PolyMesh:
    return PolyMesh(positions=positions, corners=np.arange(len(positions), dtype=np.int32), name=name)


def _read_text(path: Path) -> Scene:
    """Solids stay one mesh, as groups: CAD and CFD tools write a solid for each patch of one surface."""
    chunks = map_chunks(path, _parse_chunk)
    corners = np.concatenate([chunk[0] for chunk in chunks])
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 1024, 0))
        tail = file.read().lower()
    if not re.search(rb"end\s*solid", tail[max(tail.rfind(b"endfacet"), 0) :]):
        raise damaged(f"the file ends after {len(corners) // 3:,} triangles, with no 'endsolid' line")
    if len(corners) != 3 * sum(chunk[2] for chunk in chunks):
        raise damaged("a facet does not have three vertices")
    check_size(triangles=len(corners) // 3)
    positions, origin = positions_and_origin(list(corners.T))
    mesh = _soup(positions, path.stem)
    firsts = np.cumsum([0, *(len(chunk[0]) for chunk in chunks)])
    solid_starts = np.concatenate([chunk[1] + first for chunk, first in zip(chunks, firsts, strict=False)]) // 3
    sizes = np.diff(solid_starts, prepend=0, append=mesh.face_count)
    if len(sizes := sizes[sizes > 0]) > 1:
        mesh = replace(mesh, group_ids=np.repeat(np.arange(len(sizes), dtype=np.int32), sizes))
    return Scene((Node(path.stem, mesh=0),), (mesh,), origin=origin, name=path.stem)


def _parse_chunk(text: U8_1D) -> tuple[F64_2D, I64_1D, int]:
    """The vertices, how many of them come before each solid, and the number of facets."""
    numbers, solid_starts, counts = np.empty(len(text) // 2), np.empty(len(text) // 4, np.int64), np.zeros(3, np.int64)
    if (fault := _parse_facets(text, numbers, solid_starts, counts)) >= 0:
        raise BadLine(fault)
    return numbers[: counts[0]].reshape(-1, 3).copy(), solid_starts[: counts[1]] // 3, int(counts[2])


@kernel
def _parse_facets(text: U8_1D, numbers: F64_1D, solid_starts: I64_1D, counts: I64_1D) -> int:
    """Return the offset of a vertex that cannot be read, or -1."""
    at = total = solids = loops = wanted = vertex_at = 0
    while at < len(text) - PADDING:
        if text[at] <= SPACE:
            at += 1
        elif wanted:
            numbers[total], at = read_number(text, at)
            if at < 0:
                return vertex_at
            total, wanted = total + 1, wanted - 1
        else:
            word, end = three_letters(text, at), word_end(text, at)
            if word == _VERTEX:
                wanted, vertex_at = 3, at
            elif word == _SOLID or (word == _END and three_letters(text, at + 3) == _SOLID):
                solid_starts[solids] = total
                solids, end = solids + 1, line_end(text, at)  # a name may hold any word
            loops += word == _LOOP
            at = end
    counts[0], counts[1], counts[2] = total, solids, loops
    return vertex_at if wanted else -1
