"""Meshes as runs of one vertex pool and one index pool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from polykiln.core.arrays import Array
from polykiln.core.material import Material
from polykiln.core.mesh import PolyMesh
from polykiln.formats.gltf.write_meshes import Primitive, build_primitives
from polykiln.geometry.normals import shading_normals
from polykiln.geometry.triangulate import as_polymesh, triangulate
from polykiln.runtime.impostors import Impostor, impostor_of

if TYPE_CHECKING:
    from polykiln.runtime.subdivision.cages import DrawnCage


class RasterState(NamedTuple):
    is_two_sided: bool = False
    is_cut_out: bool = False
    is_layer: bool = False  # drawn into each pixel's list, to be composited as it is shaded
    casts_shadow: bool = True
    is_seen: bool = True
    is_mirrored: bool = False


@dataclass(frozen=True, eq=False)
class Piece:
    """The faces of one mesh that share a material."""

    mesh: PolyMesh
    primitive: Primitive
    material: int  # into the pools' materials
    state: RasterState
    first_index: int
    base_vertex: int
    is_of_displaced_mesh: bool  # by its own material or by another piece's
    impostor: Impostor | None = None  # which it is the box of
    cage: "DrawnCage | None" = None  # whose faces or control points it holds

    @property
    def is_control(self) -> bool:
        return self.cage is not None and self.primitive is self.cage.control

    @property
    def index_count(self) -> int:
        return len(self.primitive.indices)

    @property
    def vertex_count(self) -> int:
        return len(self.primitive.attributes["POSITION"])


class Pools:
    """Lays out the pools. Room that is only reserved is for compute passes to fill."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.materials: list[Material] = []
        self.vertex_count = self.index_count = 0
        self.tables: dict[int, Array] = {}  # words that lie among the indices, by address

    def reserve_vertices(self, count: int) -> int:
        self.vertex_count += count
        return self.vertex_count - count

    def reserve_indices(self, count: int) -> int:
        self.index_count += count
        return self.index_count - count

    def add_table(self, words: Array) -> int:
        address = self.reserve_indices(words.size)
        if words.size:
            self.tables[address] = words
        return address

    def add_materials(self, materials: Sequence[Material]) -> range:
        """With one more, for faces that have none."""
        first = len(self.materials)
        self.materials += [*materials, Material()]
        return range(first, len(self.materials))

    def add_mesh(self, mesh: PolyMesh, materials: range) -> list[Piece]:
        pieces = self._pieces_of(mesh, materials)
        if impostor := impostor_of(mesh):
            # Its cards only cast its shadow.
            [box] = self._pieces_of(impostor.box(mesh), materials)
            pieces = [replace(each, state=each.state._replace(is_seen=False)) for each in pieces]
            pieces.append(replace(box, state=RasterState(is_layer=True, casts_shadow=False), impostor=impostor))
        self.pieces += pieces
        return pieces

    def add_cage(self, cage: "DrawnCage", materials: range) -> list[Piece]:
        """Its control points come first."""
        pieces = [self._piece(cage.mesh, each, materials, cage=cage) for each in (cage.control, *cage.primitives)]
        self.pieces += pieces
        return pieces

    def _pieces_of(self, mesh: PolyMesh, materials: range) -> list[Piece]:
        shaded = mesh
        if mesh.normals is None and mesh.face_count:
            triangles = triangulate(mesh)
            shaded = as_polymesh(replace(triangles, normals=shading_normals(triangles, mesh.crease_angle_deg)))
        primitives = build_primitives(shaded, self.materials[materials.start : materials.stop], reorder=False)
        is_displaced = any(self.materials[materials[each.material or 0]].displacements for each in primitives)
        return [self._piece(mesh, each, materials, is_displaced=is_displaced) for each in primitives]

    def _piece(
        self,
        mesh: PolyMesh,
        primitive: Primitive,
        materials: range,
        *,
        is_displaced: bool = False,
        cage: "DrawnCage | None" = None,
    ) -> Piece:
        number = materials[primitive.material or 0]
        first_index = self.reserve_indices(len(primitive.indices))
        places = first_index, self.reserve_vertices(len(primitive.attributes["POSITION"]))
        return Piece(mesh, primitive, number, _state_of(self.materials[number]), *places, is_displaced, cage=cage)


def _state_of(material: Material) -> RasterState:
    """Glass shades what lies behind it where it is more than half solid."""
    return RasterState(
        is_two_sided=material.double_sided is not False,
        is_cut_out=material.alpha_mode != "opaque",
        is_layer=material.alpha_mode == "blend",
    )
