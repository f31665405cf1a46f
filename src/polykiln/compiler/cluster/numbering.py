"""The pages' records, in any order, as a `Hierarchy`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polykiln.compiler.cluster.stage import Record
from polykiln.core.arrays import I32_1D, Array
from polykiln.core.clusters import NO_PAGE, Hierarchy


class Numbered(NamedTuple):
    hierarchy: Hierarchy
    order: list[int]  # the record behind each page
    sources: list[I32_1D]  # of each page's clusters


def numbered(records: Sequence[Record]) -> Numbered:
    order = sorted(range(len(records)), key=lambda index: (-records[index].error, records[index].name))
    pages = [records[index] for index in order]
    numbers = {page.name: number for number, page in enumerate(pages)} | {NO_PAGE: NO_PAGE}
    sources = [np.array([numbers[name] for name in page.sources.tolist()], np.int32) for page in pages]
    cluster_counts = np.array([len(each) for each in sources], np.int32)
    children, holders = np.concatenate(sources).astype(np.int64), np.repeat(np.arange(len(pages)), cluster_counts)
    children, parents = np.divmod(np.unique((children * len(pages) + holders)[children != NO_PAGE]), len(pages))

    def column(name: str, dtype: type[np.generic]) -> Array:
        return np.array([getattr(page, name) for page in pages], dtype)

    hierarchy = Hierarchy(
        errors=column("error", np.float32),
        morph_errors=column("morph_error", np.float32),
        spheres=column("sphere", np.float32),
        bounds=column("bounds", np.float32),
        depths=column("depth", np.int32),
        parent_starts=np.searchsorted(children, np.arange(len(pages) + 1)).astype(np.int32),
        parents=parents.astype(np.int32),
        vertex_counts=column("vertex_count", np.int32),
        triangle_counts=column("triangle_count", np.int32),
        cluster_counts=cluster_counts,
    )
    return Numbered(hierarchy, order, sources)
