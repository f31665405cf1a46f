"""The table: all that is known of a model before any of its pages is read."""

import json
from typing import Any, NamedTuple

import numpy as np

from polykiln.core.arrays import I32_1D, Array
from polykiln.core.clusters import CLUSTER_TRIANGLES, MOST_PAGE_CLUSTERS, MOST_PAGE_VERTICES, NO_PAGE, Hierarchy
from polykiln.core.errors import PolykilnError
from polykiln.formats.stream.layout import EXTENT
from polykiln.formats.stream.looks import Json, of_type

_LENGTH_BYTES = 4
# In the file's order: the type of each array's rows, and what it has a row for.
_COLUMNS: dict[str, tuple[Any, str]] = {
    "errors": ("<f4", "pages"),
    "morph_errors": ("<f4", "pages"),
    "spheres": ("<4f4", "pages"),
    "bounds": ("<4f4", "pages"),
    "depths": ("<i4", "pages"),
    "vertex_counts": ("<i4", "pages"),
    "triangle_counts": ("<i4", "pages"),
    "cluster_counts": ("<i4", "pages"),
    "parent_counts": ("<i4", "pages"),
    "parents": ("<i4", "parents"),
    "cluster_sources": ("<i4", "clusters"),
    "page_extents": (EXTENT, "pages"),
    "tile_extents": (EXTENT, "tiles"),
}


class Table(NamedTuple):
    description: Json
    hierarchy: Hierarchy
    cluster_sources: I32_1D  # page after page
    page_extents: Array
    tile_extents: Array  # image after image


def table_sections(table: Table) -> list[bytes]:
    columns = vars(table.hierarchy) | table._asdict() | {"parent_counts": np.diff(table.hierarchy.parent_starts)}
    counts = {rows: len(columns[name]) for name, (_, rows) in _COLUMNS.items()}
    text = json.dumps(table.description | {"counts": counts}, allow_nan=False).encode()
    arrays = [np.asarray(columns[name], np.dtype(kind).base).tobytes() for name, (kind, _) in _COLUMNS.items()]
    return [len(text).to_bytes(_LENGTH_BYTES, "little") + text, *arrays]


def parse_table(data: bytes) -> Table:
    """As in looks.py, what does not fit raises one of Python's own errors."""
    at = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES], "little")
    description, columns = json.loads(data[_LENGTH_BYTES:at]), {}
    for name, (kind, rows) in _COLUMNS.items():
        size = of_type(description["counts"][rows], int) * np.dtype(kind).itemsize
        if not 0 <= size <= len(data) - at:
            raise ValueError
        columns[name] = np.frombuffer(data[at : at + size], kind).copy()
        at += size
    parent_counts = columns.pop("parent_counts")
    if at != len(data) or parent_counts.min() < 0 or parent_counts.sum(dtype=np.int64) != len(columns["parents"]):
        raise ValueError
    others = [columns.pop(name) for name in Table._fields[2:]]
    starts = np.append(0, np.cumsum(parent_counts)).astype(np.int32)
    table = Table(description, Hierarchy(parent_starts=starts, **columns), *others)
    check_hierarchy(table.hierarchy, table.cluster_sources)
    return table


def check_hierarchy(pages: Hierarchy, cluster_sources: I32_1D) -> None:
    def require(holds: Array | np.bool_, fault: str) -> None:
        if not np.all(holds):
            raise PolykilnError(fault)

    clusters, triangles, numbers = pages.cluster_counts, pages.triangle_counts, np.arange(len(pages))
    require((clusters > 0) & (clusters <= MOST_PAGE_CLUSTERS), "a page's count of clusters is out of range")
    require(clusters.sum() == len(cluster_sources), "its counts of clusters disagree")
    require((triangles >= clusters) & (triangles <= CLUSTER_TRIANGLES * clusters), "a page's triangles do not fit it")
    require((pages.vertex_counts > 0) & (pages.vertex_counts <= MOST_PAGE_VERTICES), "a page's vertices do not fit it")
    require((pages.depths >= 0) & (pages.depths < len(pages)), "a page's depth is out of range")
    require((pages.morph_errors >= 0) & (pages.morph_errors <= pages.errors), "a page's errors are out of range")
    require(pages.errors[1:] <= pages.errors[:-1], "its pages are out of order")
    require(np.isinf(pages.errors[0]), "it has no root")
    for spheres in (pages.spheres, pages.bounds):
        require(np.isfinite(spheres).all(axis=1) & (spheres[:, 3] >= 0), "a page's sphere is out of range")
    children, owners = np.repeat(numbers, np.diff(pages.parent_starts)), np.repeat(numbers, clusters)
    require((pages.parents >= 0) & (pages.parents < children), "a page comes before its parent")
    require(np.isfinite(pages.errors[children]), "a root has a parent")
    made = cluster_sources != NO_PAGE
    links = cluster_sources[made].astype(np.int64) << 32 | owners[made]
    require(np.isin(links, children << 32 | pages.parents), "a cluster's page is no parent of its source")
