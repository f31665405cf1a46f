"""A distance field as a model like any other."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.material import Material
from polykiln.core.mesh import Attribute, PolyMesh
from polykiln.core.scene import Node, Scene
from polykiln.core.warning_kinds import warning
from polykiln.formats.units import as_told
from polykiln.pipeline.fields.parsing import parse_field
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.first_run import ensure_kernels
from polykiln.pipeline.inputs import blaming
from polykiln.pipeline.model_names import checked_name, model_name
from polykiln.pipeline.names import listed
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.toml_files import read_toml
from polykiln.synth.sdf.edits import Field
from polykiln.synth.sdf.thinness import thicknesses

# A chamfer's 45 degrees stay crisp, and a tube four cells across is round.
_CREASE_ANGLE_DEG = 40.0
_LEAST_SHARE_OF_GRID = 0.7


def read_field(path: Path) -> Field:
    with blaming(path):
        return parse_field(read_toml(path, "field"))


def read_field_scene(path: Path) -> Scene:
    with blaming(path):
        return field_scene(read_field(path), model_name(path))


class ModelField:
    """One given to `polykiln.build` as a dict."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.label = checked_name(given.get("name", "model"))
        with blaming(self.label):
            self._field = parse_field({key: value for key, value in given.items() if key != "name"})

    def files(self) -> list[Path]:
        return []

    def fingerprint(self) -> str:
        return key_of(self.label, self._field)

    def check(self) -> None:
        """The constructor has."""

    def read(self, *, up: str | None = None, unit: str | None = None) -> Scene:
        with blaming(self.label):
            return as_told(field_scene(self._field, self.label), up=up, unit=unit)


def field_scene(field: Field, name: str) -> Scene:
    from polykiln.synth.sdf.meshing import mesh_field

    ensure_kernels(Observer(), parts=["fields"])
    meshed = mesh_field(field)
    is_painted = any(edit.has_color for edit in field.edits)
    mesh = PolyMesh(
        name=name,
        positions=meshed.positions,
        colors=Attribute(meshed.colors) if is_painted else None,
        corners=meshed.faces.reshape(-1),
        material_ids=np.zeros(len(meshed.faces), np.int32),
        crease_angle_deg=_CREASE_ANGLE_DEG,
    )
    material = Material(
        name=name,
        base_color=(1.0, 1.0, 1.0, 1.0) if is_painted else (*field.color, 1.0),
        metallic=field.metallic,
        roughness=field.roughness,
        double_sided=False,
    )
    warnings = _too_thin(field, meshed.cell) or _too_coarse(field, meshed.cells_across)
    return Scene((Node(name, mesh=0),), (mesh,), (material,), meshed.origin, name=name, warnings=warnings)


def _too_thin(field: Field, cell: float) -> tuple[str, ...]:
    if not (thin := [edit.label for edit, thickness in thicknesses(field.edits) if thickness < cell]):
        return ()
    text = f"Thinner than a cell of {cell:.3g}, so perhaps lost or in pieces: {listed(thin)}. Raise the resolution."
    return (warning("dropped", text),)


def _too_coarse(field: Field, cells_across: int) -> tuple[str, ...]:
    if cells_across >= _LEAST_SHARE_OF_GRID * field.resolution:
        return ()
    text = (
        f"The solid spans at most {cells_across} of the {field.resolution} cells. Something thinner than a cell"
        " takes up the rest, such as the skin left by a cut that ends exactly on a face. Let such cuts overshoot."
    )
    return (warning("other", text),)
