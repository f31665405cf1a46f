"""From a table of a scene file to where its copies stand."""

import math

import numpy as np

from polykiln.core.errors import PolykilnError
from polykiln.geometry.rotations import rotation_from_degrees
from polykiln.pipeline.viewing.copy_tables import MOST_CHARACTERS, CopiesTable, CrowdTable
from polykiln.pipeline.viewing.places import inline_places, matrices_of
from polykiln.pipeline.viewing.shelf import Shelf
from polykiln.runtime.instancing.arrangements import Arrangement, Listed, Route, Scattered, Walking
from polykiln.runtime.instancing.chance import random_share, random_word, stream_of
from polykiln.runtime.instancing.plans import DRAWS
from polykiln.runtime.instancing.scattering import grid_of, layers_filled

Arranged = tuple[Arrangement, tuple[str, ...]]


def arranged(table: CopiesTable, shelf: Shelf) -> Arranged:
    """With its warnings."""
    if table.places:
        return _listed(table, shelf)
    if isinstance(table, CrowdTable) and table.paths:
        return _walking(table), ()
    return _scattered(table, shelf)


def _listed(table: CopiesTable, shelf: Shelf) -> Arranged:
    assert table.places
    rows, warnings = inline_places(table.places) if isinstance(table.places, tuple) else shelf.places(table.places)
    if isinstance(table, CrowdTable) and len(rows) > MOST_CHARACTERS:
        raise PolykilnError(f"{table.file}: its crowd has {len(rows):,} places, past the limit of {MOST_CHARACTERS:,}.")
    shares = random_share(random_word(stream_of(table.seed), np.arange(len(rows))), DRAWS["DRAW_SCALE"])
    rows = rows.copy()
    rows[:, :3] += table.position
    rows[:, 4] *= table.scale[0] + (table.scale[1] - table.scale[0]) * shares
    return Listed(matrices_of(rows) @ rotation_from_degrees(table.rotation), table.seed), warnings


def _walking(table: CrowdTable) -> Walking:
    assert table.count
    return Walking(
        count=table.count,
        routes=tuple(Route(np.add(each.points, table.position), each.width) for each in table.paths),
        speeds=table.speed or Walking.speeds,
        scales=table.scale,
        model_matrix=rotation_from_degrees(table.rotation),
        seed=table.seed,
    )


def _scattered(table: CopiesTable, shelf: Shelf) -> Arranged:
    assert table.count and table.size
    scattered = Scattered(
        count=table.count,
        size=table.size,
        center=table.position,
        density=shelf.density(table.density) if table.density else None,
        jitter=Scattered.jitter if table.jitter is None else table.jitter,
        turn_deg=Scattered.turn_deg if table.turn is None else table.turn,
        scales=table.scale,
        model_matrix=rotation_from_degrees(table.rotation),
        seed=table.seed,
    )
    if table.density:
        expected = math.prod(grid_of(table.count, table.size)) * layers_filled(scattered).mean(dtype=np.float64)
        if expected < 0.95 * table.count:
            return scattered, (
                f"{table.density}: So little of the map is bright that it holds about {expected:,.0f} of the "
                f"{table.count:,} copies. Crop it, and lower the size to match.",
            )
    return scattered, ()
