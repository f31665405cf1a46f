"""The simplify stage."""

import functools
from collections.abc import Callable
from dataclasses import replace

from polykiln.compiler.simplify.guide import Guide
from polykiln.compiler.simplify.hard_edges import reduced_normals
from polykiln.compiler.simplify.keeping_uvs import reduce_with_yielding_seams
from polykiln.compiler.simplify.to_count import draft_to_count, reduce_to_count
from polykiln.compiler.simplify.to_error import reduce_to_error
from polykiln.core.mesh import Mesh


def simplify(
    mesh: Mesh,
    *,
    triangles: int | None = None,
    max_error: float | None = None,
    draft: bool = False,
    guide: Guide | None = None,
    worst_in_motion: Callable[[Mesh], float] | None = None,
    bounds_worst: bool = False,
) -> Mesh:
    """At most `triangles`, and fewer if they stay within `max_error`. A `draft` is quicker: not guided, nor fitted.

    `bounds_worst` spends the triangles on the worst distance, as `max_error` does, and not on the mean.
    Takes a welded mesh in the working frame. Gives positions, faces, parts and normals, and no other attribute.
    Raises `LocksForbidError` if the guide's locks need more than `triangles`.
    """
    guide = guide or Guide(mesh)
    reduce = functools.partial(reduce_to_count, bounds_worst=bounds_worst or max_error is not None)
    reduced = (
        mesh
        if max_error is None
        else reduce_to_error(mesh, max_error, triangles, guide, None if draft else reduce, worst_in_motion)
    )
    if triangles is not None and len(reduced.faces) > triangles:
        reduced = draft_to_count(mesh, triangles) if draft else reduce(mesh, triangles, guide)
    bare = Mesh(positions=reduced.positions, faces=reduced.faces, part_ids=reduced.part_ids)
    return replace(bare, normals=reduced_normals(bare, mesh))


def simplify_keeping_uvs(
    mesh: Mesh,
    *,
    triangles: int | None = None,
    max_error: float | None = None,
    guide: Guide | None = None,
    worst_in_motion: Callable[[Mesh], float] | None = None,
    bounds_worst: bool = False,
) -> Mesh:
    """As `simplify`, but keeps every UV set, the materials, the colours and the shading, and so needs no bake."""
    guide = guide or Guide(mesh)
    reduce = functools.partial(reduce_with_yielding_seams, bounds_worst=bounds_worst or max_error is not None)
    reduced = (
        mesh
        if max_error is None
        else reduce_to_error(mesh, max_error, triangles, guide, reduce, worst_in_motion, is_bare=False)
    )
    return reduce(mesh, triangles, guide) if triangles is not None and len(reduced.faces) > triangles else reduced
