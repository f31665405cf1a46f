"""A cage's `Plans` in a GLB."""

from polykiln.core.mesh import PolyMesh
from polykiln.core.plans import Plans
from polykiln.formats.gltf.builder import Builder
from polykiln.formats.gltf.tables import Tables, write_table
from polykiln.formats.gltf.vocabulary import Json


def write_plans(builder: Builder, plans: Plans) -> Json:
    tables = {
        "facePlans": plans.face_plans + 1,
        "turns": plans.turns,
        "ringStarts": plans.ring_starts,
        "rings": plans.rings,
        "roots": plans.roots,
        "ringSizes": plans.ring_sizes,
        "supportCounts": plans.support_counts,
        "weightStarts": plans.weight_starts,
        "weights": plans.weights,
        "nodes": plans.nodes,
        "sharpness": plans.sharpness,
    }
    return {name: write_table(builder, values) for name, values in tables.items()}


def read_plans(tables: Tables, mesh: PolyMesh, point_count: int) -> Plans:
    from polykiln.geometry.subdivision.adaptive import check

    plans = Plans(
        face_plans=tables.integers("facePlans", (-1,)) - 1,
        turns=tables.integers("turns", (-1,)),
        ring_starts=tables.integers("ringStarts", (-1,)),
        rings=tables.integers("rings", (-1,)),
        roots=tables.integers("roots", (-1,)),
        ring_sizes=tables.integers("ringSizes", (-1,)),
        support_counts=tables.integers("supportCounts", (-1,)),
        weight_starts=tables.integers("weightStarts", (-1,)),
        weights=tables.floats("weights", (-1,)),
        nodes=tables.integers("nodes", (-1, 5)),
        sharpness=tables.floats("sharpness", (-1, 4)),
    )
    check(plans, mesh, point_count)
    return plans
