"""The reduced copy that is unwrapped in the source's place, and the pieces of the source that it cannot stand for."""

from dataclasses import dataclass

import numpy as np

from polykiln.compiler.drape.settling import faces_under, ground_of
from polykiln.compiler.simplify import Guide, descent
from polykiln.compiler.simplify.reduction import Reduction
from polykiln.core.arrays import BOOL_1D, I32_1D
from polykiln.core.mesh import Mesh
from polykiln.geometry.grouping import take_rows
from polykiln.geometry.sampling import face_areas, face_normals
from polykiln.geometry.topology import face_components

PROXY_TRIANGLES = 24_000
# Occlusion is traced against this many, which takes little memory whatever the source's size.
_REFERENCE_TRIANGLES = 400_000
_MOST_SAMPLES = 200_000
# A face that is turned further than this from the copy under it gets few texels, or shares them with another.
_LEAST_COSINE = 0.3
# A piece needs its own faces in the atlas if more of them are turned so, or if its copy has kept less of its area.
_MOST_TURNED_SHARE, _LEAST_AREA_SHARE = 0.05, 0.7


@dataclass(frozen=True)
class Proxy:
    mesh: Mesh  # of the pieces that it stands for
    heirs: I32_1D  # its vertex for each of the source's
    is_left_out: BOOL_1D  # for each of the source's faces
    reference: Mesh  # a finer copy, of all pieces


def proxy_of(source: Mesh, triangles: int) -> Proxy:
    least_area = descent.LEAST_AREA_TRIANGLES * descent.area_per_triangle(source, triangles)
    reduction = Reduction(source, Guide(source).steering(source), least_area=least_area, traced=True)
    reduction.reduce(_REFERENCE_TRIANGLES, share=0.4)
    reference = reduction.mesh()
    reduction.reduce(triangles, share=0.25)
    reduced, heirs = reduction.mesh(), reduction.descendants
    if len(reduced.faces) == 0:
        return Proxy(reduced, heirs, np.ones(len(source.faces), np.bool_), source)

    pieces, count = face_components(source.faces, len(source.positions))
    pieces_of_heirs = np.zeros(len(reduced.positions), np.int32)
    pieces_of_heirs[take_rows(heirs, source.faces[:, 0])] = pieces
    pieces_of_heirs[take_rows(heirs, source.faces[:, 1])] = pieces
    pieces_of_heirs[take_rows(heirs, source.faces[:, 2])] = pieces
    reduced_pieces = pieces_of_heirs[reduced.faces[:, 0]]
    areas = np.bincount(pieces, face_areas(source.positions, source.faces))
    kept_areas = np.bincount(reduced_pieces, face_areas(reduced.positions, reduced.faces), count)

    some = np.arange(0, len(pieces), 1 + len(pieces) // _MOST_SAMPLES)
    ground = ground_of(reduced, np.zeros(len(reduced.faces), np.int32))
    under = reduced.faces[faces_under(ground, source.positions, source.faces[some], heirs)]
    cosines = np.vecdot(face_normals(source.positions, source.faces[some]), face_normals(reduced.positions, under))
    excess = np.bincount(pieces[some], (cosines < _LEAST_COSINE) - _MOST_TURNED_SHARE, count)
    is_unfit = (excess > 0) | (kept_areas <= _LEAST_AREA_SHARE * areas)
    return Proxy(reduced.take_faces(~is_unfit[reduced_pieces]), heirs, take_rows(is_unfit, pieces), reference)
