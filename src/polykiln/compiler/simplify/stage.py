"""The simplify stage."""

from dataclasses import replace

from polykiln.compiler.simplify.hard_edges import reduced_normals
from polykiln.compiler.simplify.to_count import reduce_to_count
from polykiln.compiler.simplify.to_error import reduce_to_error
from polykiln.core.mesh import Mesh


def simplify(mesh: Mesh, *, triangles: int | None = None, max_error: float | None = None, draft: bool = False) -> Mesh:
    """At most `triangles`, and fewer if they stay within `max_error`. A `draft` is quicker, and is not fitted.

    Takes a welded mesh in the working frame. Gives positions, faces, parts and normals, and no other attribute.
    """
    reduced = mesh if max_error is None else reduce_to_error(mesh, max_error, draft=draft)
    if triangles is not None and len(reduced.faces) > triangles:
        reduced = reduce_to_count(mesh, triangles, draft=draft, bounds_worst=max_error is not None)
    bare = Mesh(positions=reduced.positions, faces=reduced.faces, part_ids=reduced.part_ids)
    return replace(bare, normals=reduced_normals(bare))
