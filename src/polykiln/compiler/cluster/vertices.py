"""A vertex as one row of floats, so that equal rows are one vertex and a seam is two rows at one point."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D, Array
from polykiln.core.mesh import Attribute, Mesh
from polykiln.geometry.unique_rows import unique_rows

# The position comes first, and the optional attributes last.
NORMAL, MATERIAL, _FIRST_OPTIONAL = 3, 6, 7
ABSENT = -1
_WIDTHS = {"uvs": 2, "colors": 4, "tangents": 4}


@dataclass(frozen=True)
class Columns:
    names: tuple[str, ...]  # of the optional attributes
    shows_uvs: bool = True  # whether any texture would show them slide

    @classmethod
    def of(cls, mesh: Mesh, *, shows_uvs: bool = True) -> "Columns":
        return cls(tuple(name for name, attribute in _optional(mesh).items() if attribute), shows_uvs)

    def start(self, name: str) -> int:
        if name not in self.names:
            return ABSENT
        return _FIRST_OPTIONAL + sum(_WIDTHS[each] for each in self.names[: self.names.index(name)])

    def attributes(self, rows: F32_2D) -> dict[str, Array]:
        """As a `Page` names and stores them."""
        spans = {"positions": (0, 3), "normals": (NORMAL, 3)}
        spans |= {name: (self.start(name), _WIDTHS[name]) for name in self.names}
        found = {name: rows[:, start : start + width].copy() for name, (start, width) in spans.items()}
        if "colors" in found:
            found["colors"] = np.rint(found["colors"] * 255).astype(np.uint8)
        return found


def vertex_rows(mesh: Mesh, names: Collection[str]) -> tuple[F32_2D, I32_2D]:
    """The rows that the mesh's faces use, and those faces. It must have normals."""
    assert mesh.normals
    optional = {name: attribute for name, attribute in _optional(mesh).items() if attribute and name in names}
    attributes = {"positions": Attribute(mesh.positions), "normals": mesh.normals, **optional}
    indexed = [each.indices.reshape(-1) for each in attributes.values() if each.indices is not None]
    corners, numbers = unique_rows(np.stack([mesh.faces.reshape(-1), np.repeat(mesh.material_ids, 3), *indexed], 1))
    blocks = {name: each.values[each.rows(mesh.faces).reshape(-1)[corners]] for name, each in attributes.items()}
    if "colors" in blocks:
        blocks["colors"] = _stored_colors(blocks["colors"])
    positions, normals, *others = blocks.values()
    rows = np.column_stack([positions, normals, mesh.material_ids[corners // 3].astype(np.float32), *others])
    # Rows are compared by their bits, and adding zero turns minus zero into zero.
    return rows + np.float32(0), numbers.reshape(-1, 3)


def _optional(mesh: Mesh) -> dict[str, Attribute | None]:
    return {"uvs": mesh.uv_sets[0] if mesh.uv_sets else None, "colors": mesh.colors, "tangents": mesh.tangents}


def _stored_colors(linear: F32_2D) -> F32_2D:
    stored = np.ones((len(linear), 4), np.float32)
    stored[:, : linear.shape[1]] = linear.clip(0, 1)
    stored[:, :3] = np.sqrt(stored[:, :3])
    return np.rint(stored * 255) / np.float32(255)
