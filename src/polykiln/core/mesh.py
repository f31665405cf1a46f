"""Surfaces: `PolyMesh` as files hold them, and the triangle `Mesh` that stages work on."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.patches import Patches
from polykiln.core.plans import Plans


@dataclass(frozen=True)
class Attribute:
    """Values over a surface: one row per vertex, or rows of their own with an index for each face corner."""

    values: F32_2D
    indices: Array | None = None  # int32, shaped like `PolyMesh.corners` or `Mesh.faces`

    def rows(self, vertex_indices: Array) -> Array:
        """The row of `values` at each corner, given the mesh's `corners` or `faces`."""
        return vertex_indices if self.indices is None else self.indices


@dataclass(frozen=True)
class Skin:
    """Per vertex: indices into the joints of the node's `Skeleton`, and weights that sum to one."""

    joints: I32_2D
    weights: F32_2D
    # From a reader: what the file's own weights summed to; NaN where one was negative or not finite.
    stored_totals: F32_1D | None = None


@dataclass(frozen=True)
class Morph:
    """Per vertex: offsets at full weight."""

    name: str
    positions: F32_2D
    normals: F32_2D | None = None
    default_weight: float = 0.0

    def take(self, vertices: Array) -> "Morph":
        normals = None if self.normals is None else self.normals[vertices]
        return replace(self, positions=self.positions[vertices], normals=normals)


INFINITELY_SHARP = 10.0


@dataclass(frozen=True)
class Creases:
    """Subdivision sharpness, from 0 to `INFINITELY_SHARP`."""

    edges: I32_2D  # pairs of vertices
    edge_sharpness: F32_1D
    vertices: I32_1D
    vertex_sharpness: F32_1D

    def renumbered(self, numbers: Array) -> "Creases | None":
        """Given each vertex's new number, or -1 where it is gone. None if no crease is left."""
        edges, vertices = numbers[self.edges].astype(np.int32), numbers[self.vertices].astype(np.int32)
        has_edge, has_vertex = (edges >= 0).all(axis=1), vertices >= 0
        kept = edges[has_edge], self.edge_sharpness[has_edge], vertices[has_vertex], self.vertex_sharpness[has_vertex]
        return Creases(*kept) if has_edge.any() or has_vertex.any() else None


Boundary = Literal["none", "edge-only", "edge-and-corner"]
# Where UVs are interpolated linearly, and not smoothly. These are OpenSubdiv's choices.
LinearUvs = Literal["none", "corners-only", "corners-plus1", "corners-plus2", "boundaries", "all"]


@dataclass(frozen=True)
class Rules:
    """How a cage subdivides, beside its creases."""

    boundary: Boundary = "edge-only"
    is_chaikin: bool = False  # how sharpness decays
    linear_uvs: LinearUvs = "corners-plus1"
    holes: I32_1D = field(default_factory=lambda: np.zeros(0, np.int32))  # faces that shape it, but are not drawn
    smooth_triangles: bool = False  # Pixar's heavier weights for the edges of triangles
    scheme: Literal["catmull-clark", "bilinear", "loop"] = "catmull-clark"  # Loop is refined as Catmull-Clark
    is_stated: bool = False  # whether the file says that it is a cage. Otherwise these are its tool's defaults


@dataclass(frozen=True)
class Shell:
    """Per vertex: where displacement may take it. docs/displacement.md gives the meaning."""

    directions: F32_2D  # the offset for a height of one, so they scale with the mesh
    bounds: F32_2D | None = None  # the least and the greatest height of the first layer

    def take(self, vertices: Array) -> "Shell":
        return Shell(self.directions[vertices], None if self.bounds is None else self.bounds[vertices])

    def times(self, linear: Array) -> "Shell":
        """Through one 3 by 3 matrix, or one for each vertex."""
        return Shell(np.einsum("...ij,...j->...i", linear, self.directions).astype(np.float32), self.bounds)


@dataclass(frozen=True, kw_only=True)
class Surface:
    """What both kinds of mesh carry. Front faces wind counter-clockwise."""

    positions: F32_2D
    normals: Attribute | None = None
    tangents: Attribute | None = None  # xyz and the bitangent's sign, as in glTF
    uv_sets: tuple[Attribute, ...] = ()  # v runs down the image, as in glTF
    colors: Attribute | None = None  # linear RGB or RGBA
    skin: Skin | None = None
    morphs: tuple[Morph, ...] = ()
    shell: Shell | None = None
    patches: Patches | None = None  # only where every face is a triangle


@dataclass(frozen=True, kw_only=True)
class PolyMesh(Surface):
    """Unwelded polygons in the file's order."""

    corners: I32_1D  # the vertex at each face corner, face after face
    face_starts: I32_1D | None = None  # faces + 1 offsets into `corners`; None when all are triangles
    material_ids: I32_1D | None = None  # per face, into `Scene.materials`; -1 or None is no material
    group_ids: I32_1D | None = None  # per face: OBJ groups, polygroups
    group_names: tuple[str, ...] = ()  # where the file names them
    creases: Creases | None = None
    rules: Rules | None = None  # where the file states any
    cage: "Cage | None" = None  # whose limit surface these triangles stand in for
    uncut: "PolyMesh | None" = None  # if its reader left out holes: all its faces, over the same vertices
    is_split: bool = False  # whether its format repeats a vertex for each side of a seam
    crease_angle_deg: float | None = None  # for missing normals, where even the smallest faces are known to be no noise
    name: str = ""
    extras: object = None

    @property
    def face_count(self) -> int:
        return len(self.corners) // 3 if self.face_starts is None else len(self.face_starts) - 1

    @property
    def triangle_count(self) -> int:
        return len(self.corners) - 2 * self.face_count


@dataclass(frozen=True, eq=False)
class Cage:
    """In its stand-in's space, with the same joints and morph targets. Missing tables are made when needed."""

    mesh: PolyMesh
    plans: Plans | None = None
    uv_plans: tuple[Plans, F32_2D] | None = None  # of the first UV set, with the points that their rings name


def _unset() -> I32_1D:
    return np.zeros(0, np.int32)


@dataclass(frozen=True, kw_only=True)
class Mesh(Surface):
    """Triangles. Parts share no vertices once cleaned. Ids that are left out are all zero."""

    faces: I32_2D
    part_ids: I32_1D = field(default_factory=_unset)
    material_ids: I32_1D = field(default_factory=_unset)
    group_ids: I32_1D | None = None  # which part and polygroup each face came from; None where all are alike

    def __post_init__(self) -> None:
        for name in ("part_ids", "material_ids"):
            if len(getattr(self, name)) == 0:
                object.__setattr__(self, name, np.zeros(len(self.faces), np.int32))

    def take_faces(self, selection: Array) -> "Mesh":
        """The faces that an index array or a mask picks, over the same vertices."""

        def take(attribute: Attribute) -> Attribute:
            return attribute if attribute.indices is None else replace(attribute, indices=attribute.indices[selection])

        return replace(
            self,
            faces=self.faces[selection],
            part_ids=self.part_ids[selection],
            material_ids=self.material_ids[selection],
            group_ids=None if self.group_ids is None else self.group_ids[selection],
            normals=self.normals and take(self.normals),
            tangents=self.tangents and take(self.tangents),
            uv_sets=tuple(map(take, self.uv_sets)),
            colors=self.colors and take(self.colors),
            patches=self.patches and self.patches.take(selection),
        )
