"""A model given to `polykiln.build` as arrays."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.formats.units import as_told
from polykiln.geometry.color import srgb_to_linear
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.model_names import checked_name
from polykiln.pipeline.values import did_you_mean

_COLUMNS = {"positions": (3,), "faces": (3, 4), "normals": (3,), "colors": (3, 4), "uvs": (2,)}


class ModelArrays:
    def __init__(self, given: object) -> None:
        if isinstance(given, tuple | list) and len(given) == 2:
            given = {"positions": given[0], "faces": given[1]}
        if not isinstance(given, Mapping) or not {"positions", "faces"} <= given.keys():
            raise PolykilnError("the source must be a path, a (positions, faces) pair, or a dict with those keys.")
        self.label = checked_name(given.get("name", "model"))
        self._arrays = {key: _table(key, value) for key, value in given.items() if key != "name" and value is not None}
        faces, vertex_count = self._arrays["faces"], len(self._arrays["positions"])
        if faces.dtype.kind == "f" or faces.min() < 0 or faces.max() >= vertex_count:
            raise PolykilnError(f"faces must hold integers from 0 to {vertex_count - 1}, the last row of positions.")
        for key, array in self._arrays.items():
            if key != "faces" and len(array) != vertex_count:
                raise PolykilnError(f"{key} has {len(array):,} rows but positions has {vertex_count:,}.")

    def files(self) -> list[Path]:
        return []

    def fingerprint(self) -> str:
        contents = {key: (a.dtype.str, a.shape, hashlib.sha256(a.data).digest()) for key, a in self._arrays.items()}
        return key_of(self.label, sorted(contents.items()))

    def check(self) -> None:
        """The constructor has."""

    def read(self, *, up: str | None = None, unit: str | None = None) -> Scene:
        positions, faces = self._arrays["positions"], self._arrays["faces"]
        origin = _far_origin(positions)
        shifted = np.empty(positions.shape, np.float32)
        np.subtract(positions, origin, out=shifted, casting="unsafe")
        normals, uvs = (self._arrays.get(key) for key in ("normals", "uvs"))
        mesh = PolyMesh(
            positions=shifted,
            corners=faces.astype(np.int32).reshape(-1),
            face_starts=np.arange(0, faces.size + 1, 4, dtype=np.int32) if faces.shape[1] == 4 else None,
            normals=None if normals is None else Attribute(normals.astype(np.float32)),
            uv_sets=() if uvs is None else (Attribute(uvs.astype(np.float32)),),
            colors=_linear_colors(self._arrays["colors"]) if "colors" in self._arrays else None,
            name=self.label,
        )
        return as_told(Scene((Node(self.label, mesh=0),), (mesh,), origin=origin), up=up, unit=unit)


def _table(key: str, value: Any) -> Array:
    if key not in _COLUMNS:
        raise PolykilnError(f"a source has no array called {key}.{did_you_mean(str(key), _COLUMNS)}")
    try:
        array = np.ascontiguousarray(value)
    except ValueError:  # rows of unequal length
        array = np.zeros(0)
    if array.dtype.kind not in "iuf" or array.ndim != 2 or array.shape[1] not in _COLUMNS[key] or len(array) == 0:
        raise PolykilnError(f"{key} must be rows of {' or '.join(map(str, _COLUMNS[key]))} numbers.")
    return array


def _far_origin(positions: Array) -> Array:
    """What to subtract so that float32 can hold the rest: the centre, if zero is outside the bounds."""
    finite = np.isfinite(positions)
    low = positions.min(0, where=finite, initial=positions.max(where=finite, initial=0)).astype(np.float64)
    high = positions.max(0, where=finite, initial=positions.min(where=finite, initial=0)).astype(np.float64)
    return np.where((low > 0) | (high < 0), (low + high) / 2, 0.0)


def _linear_colors(colors: Array) -> Attribute:
    full = 1 if colors.dtype.kind == "f" else 65_535 if colors.dtype == np.uint16 else 255
    if not 0 <= colors.min() <= colors.max() <= full:
        raise PolykilnError(f"colors of type {colors.dtype} must run from 0 to {full}.")
    values = colors.astype(np.float32) / full
    values[:, :3] = srgb_to_linear(values[:, :3])
    return Attribute(values)
