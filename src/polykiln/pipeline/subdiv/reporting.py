"""What a cage costs and achieves, and what its build could not do."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from polykiln.compiler.subdiv.surface import level_within, limit_mesh
from polykiln.core.plans import KIND_BITS, SPLINE
from polykiln.core.warning_kinds import warning
from polykiln.geometry.polygons import face_sizes
from polykiln.measure.lighting import Lighting
from polykiln.pipeline.finished import Finished
from polykiln.pipeline.lengths import in_units
from polykiln.pipeline.subdiv.authored import SMOOTH_TRIANGLES
from polykiln.pipeline.subdiv.cage_stages import start_in
from polykiln.pipeline.subdiv.start import budget_of
from polykiln.pipeline.subdiv.tables import MOST_STORED_BYTES, stores_tables, table_bytes
from polykiln.pipeline.subdiv.wearing import polygon_materials


def describe_subdivision(finished: Finished) -> dict[str, Any]:
    made, diagonal = finished.chain.subdivision, finished.placement.diagonal
    assert made and finished.cage
    cages = [mesh.cage for mesh in finished.scene.meshes if mesh.cage]
    roots = np.concatenate([[], *(each.plans.roots[each.plans.face_plans] for each in cages if each.plans)]).astype(int)
    worn = replace(made.cage, material_ids=polygon_materials(made, finished.cage))
    lighting = Lighting(limit_mesh(worn, level_within(worn, SMOOTH_TRIANGLES), tangents=True), finished.scene.materials)
    levels = zip(finished.meshes, finished.chain.levels, strict=True)
    return {
        "method": made.method,
        "faces": made.cage.face_count,
        "quads": int((face_sizes(made.cage) == 4).sum()),
        "triangles": made.cage.triangle_count,
        "points": sum(len(cage.mesh.positions) for cage in cages),
        "creases": len(made.cage.creases.edges) if made.cage.creases else 0,
        "regular_share": float((roots % (1 << KIND_BITS) == SPLINE).mean()) if len(roots) else None,
        "table_bytes": table_bytes(finished.scene),
        "stores_tables": stores_tables(finished.scene, finished.graph.options),
        "height_sizes": list(made.relief.height_sizes),
        "subdivide": made.errors.level,
        "limit_distance": in_units(made.errors.limit, diagonal),
        "surface_distance": in_units(made.errors.displaced, diagonal),
        "lighting_deg": [asdict(lighting.angles_to(mesh)) for mesh, level in levels if level.kind != "impostor"],
    }


def subdivision_warnings(finished: Finished) -> Iterator[str]:
    graph = finished.graph
    start, options = start_in(graph), graph.options
    authored = start.authored
    if "glb" not in options.formats:
        yield warning(
            "dropped", "Only a GLB holds a cage, so these files have its triangles alone. Add glb to --format."
        )
    if any(mesh.cage and not mesh.cage.plans for mesh in finished.scene.meshes):
        yield warning(
            "budget", "A cage is too irregular for tables, so it is drawn by global subdivision, with no displacement."
        )
    if (size := table_bytes(finished.scene)) > MOST_STORED_BYTES:
        yield warning(
            "budget",
            f"The cage is so irregular that its tables take {size / 1e6:.0f} MB, so they are not stored but made on "
            "loading. polykiln doctor names the costly faces.",
        )
    if count := start.lost_triangles:
        yield warning(
            "dropped",
            f"The source's cage counts as {count:,} triangles, over the budget of {budget_of(options):,}, so a "
            f"new one was made. To keep its own faces, creases and UVs, give --triangles {count}.",
        )
    has_own_uvs = start.has_source_faces and start.cage and start.cage.uv_sets
    if has_own_uvs and graph.plan.look == "baked" and start.pages is None:
        yield warning("dropped", "The cage's UVs overlap or leave their square, so its maps lie on new ones.")
    if options.wrinkles and not graph.deforms:
        yield warning("ignored", "Nothing skins or morphs this asset, so its wrinkles never show. Give it a rig.")
    if authored and authored.mixes_rules:
        yield warning(
            "dropped", "Its cages differ in their rules for creases, triangles or UVs. All have the largest one's."
        )
    rebaked = [each for layers in authored.layers for each in layers] if authored and graph.plan.look == "baked" else []
    if any(each.is_vector for each in rebaked):
        yield warning(
            "dropped", "The cage's displacement vectors were baked as heights, which cannot follow an overhang."
        )
    if any(each.tension for each in rebaked) and not options.wrinkles:
        yield warning("dropped", "The source's wrinkles were dropped with its materials. Give them as --wrinkles.")
