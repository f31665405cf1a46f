"""Each vertex's first quadric: the planes of its faces, and those that hold its borders and seams."""

from polykiln.compiler.simplify.collapse_mesh import CHANGED, END, IRREGULAR, MAX_VALENCE, CollapseMesh, after, before
from polykiln.compiler.simplify.quadrics import AREA, load_quadric, store_quadric, with_plane
from polykiln.core.arrays import I32_2D
from polykiln.core.kernels import inline, kernel
from polykiln.core.parallel import run_ranges
from polykiln.geometry.vectors import cross, dot, length, load, normalize, subtract

# How firmly outlines are held, against the weight of a face with that edge's length squared as its area.
BORDER_WEIGHT = 2.0
SEAM_WEIGHT = 0.05


def start_quadrics(work: CollapseMesh) -> None:
    """And the flags."""
    run_ranges(_start_quadrics, len(work.vertices), work, work.wedges if len(work.wedges) else work.faces, grain=16_384)


@kernel
def _start_quadrics(start: int, stop: int, work: CollapseMesh, sides: I32_2D) -> None:
    """`sides` is the wedges where seams are kept, and else the faces."""
    for vertex in range(start, stop):
        position, quadric = load(work.vertices, vertex), load_quadric(work.vertices, vertex)
        area, unpaired, valence = 0.0, 0, 0
        corner = work.first_corner[vertex]
        while corner != END:
            face, k = corner >> 2, corner & 3
            to_next = subtract(load(work.vertices, work.faces[face, after(k)]), position)
            normal = cross(to_next, subtract(load(work.vertices, work.faces[face, before(k)]), position))
            twice_area = length(normal)
            quadric = with_plane(quadric, normal, 1.0 / (6.0 * twice_area + 1e-300))
            area += twice_area / 6.0
            # Around a regular vertex each edge leaves once and arrives once, so their hashes cancel.
            unpaired += _edge_hash(sides[face, k], sides[face, after(k)])
            unpaired -= _edge_hash(sides[face, k], sides[face, before(k)])
            valence += 1
            corner = work.next_corner[face, k]
        store_quadric(work.vertices, vertex, quadric)
        work.vertices[vertex, AREA] = area
        work.flags[vertex] = CHANGED | (IRREGULAR if unpaired != 0 else 0)
        if unpaired != 0 and valence <= MAX_VALENCE:
            _hold_outlines(work, sides, vertex)


@inline
def _edge_hash(a: int, b: int) -> int:
    mixed = (a * 0x1F3D5B79 + b) * 0x2545F4914F6CDD1D
    return (mixed ^ (mixed >> 29)) * 0x2545F4914F6CDD1D >> 8


@inline
def _hold_outlines(work: CollapseMesh, sides: I32_2D, vertex: int) -> None:
    """Add a plane through each border and seam edge, at right angles to its face."""
    position, quadric = load(work.vertices, vertex), load_quadric(work.vertices, vertex)
    corner = work.first_corner[vertex]
    while corner != END:
        face, k = corner >> 2, corner & 3
        for end in range(3):
            weight = 0.0 if end == k else BORDER_WEIGHT
            other = work.first_corner[vertex]
            while other != END and weight > 0.0:
                for match in range(3):
                    if other != corner and work.faces[other >> 2, match] == work.faces[face, end]:
                        joined = sides[other >> 2, match] == sides[face, end]
                        weight = 0.0 if joined and sides[other >> 2, other & 3] == sides[face, k] else SEAM_WEIGHT
                other = work.next_corner[other >> 2, other & 3]
            if weight > 0.0:
                edge = subtract(load(work.vertices, work.faces[face, end]), position)
                across = subtract(load(work.vertices, work.faces[face, 3 - k - end]), position)
                quadric = with_plane(quadric, normalize(cross(edge, cross(edge, across))), weight * dot(edge, edge))
        corner = work.next_corner[face, k]
    store_quadric(work.vertices, vertex, quadric)
