"""A cut through a hierarchy of clusters as a plain mesh, by the rule in docs/streaming.md."""

import numpy as np

from polykiln.core.arrays import BOOL_1D, F32_1D, Array
from polykiln.core.clusters import NO_PAGE, ClusteredModel, Page
from polykiln.core.mesh import Attribute, Mesh
from polykiln.core.parallel import parallel_map

_ATTRIBUTES = ("normals", "uvs", "colors", "tangents")


def cut(model: ClusteredModel, error: float | F32_1D = 0.0) -> Mesh:
    """The coarsest triangles within `error` metres, so that zero gives the source's. Positions are from its origin.

    `error` may have a row for each page, none of them above its children's. Pages share no vertices in the result.
    """
    pages = model.hierarchy
    allowed = np.broadcast_to(np.asarray(error, np.float32), len(pages))
    is_open = (allowed < pages.errors) | np.isinf(pages.errors)
    parts = parallel_map(lambda number: _drawn(model.read_page(number), is_open), np.flatnonzero(is_open).tolist())
    starts = np.cumsum([0] + [len(part["positions"]) for part in parts])
    for part, start in zip(parts, starts.tolist(), strict=False):
        part["faces"] += start
    whole = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    attributes = {name: Attribute(whole[name]) for name in _ATTRIBUTES if name in whole}
    return Mesh(
        positions=whole["positions"],
        faces=whole["faces"],
        material_ids=whole["material_ids"],
        normals=attributes["normals"],
        tangents=attributes.get("tangents"),
        uv_sets=(attributes["uvs"],) if "uvs" in attributes else (),
        colors=attributes.get("colors"),
    )


def _drawn(page: Page, is_open: BOOL_1D) -> dict[str, Array]:
    is_drawn = np.repeat((page.cluster_sources == NO_PAGE) | ~is_open[page.cluster_sources], page.cluster_sizes)
    triangles = page.triangles[is_drawn]
    is_used = np.zeros(len(page.positions), np.bool_)
    is_used[triangles] = True
    used = np.flatnonzero(is_used)
    part: dict[str, Array] = {
        "faces": (np.cumsum(is_used, dtype=np.int32) - 1)[triangles],
        "material_ids": np.repeat(page.cluster_materials, page.cluster_sizes)[is_drawn],
    }
    for name in ("positions", *_ATTRIBUTES):
        if (values := getattr(page, name)) is not None:
            values = values.astype(np.float32) / 255 if name == "colors" else values
            part[name] = values[used]
    if "colors" in part:
        part["colors"][:, :3] **= 2
    return part
