"""The default plantings, and the colour that a model lends the ground."""

import numpy as np
import pytest
from built_scenes import ball
from drawn import alone

from polykiln.core.material import Material
from polykiln.core.mesh import Attribute
from polykiln.formats.glb_writer import encode_glb
from polykiln.pipeline.plant.stock import SPECIES
from polykiln.pipeline.terrain import flora


def painted(color, **fields):
    return encode_glb(alone(ball(**fields), Material(base_color=(*color, 1))), reorder=False).data


def test_a_canopy_follows_the_colour_that_is_seen():
    halved = Attribute(np.full((len(ball().positions), 3), 0.5, np.float32))
    assert flora.canopy_of(painted((0.2, 0.6, 0.1), colors=halved)) == pytest.approx(
        flora.CANOPY_LIGHT * np.array([0.1, 0.3, 0.05]), abs=0.005
    )


def test_the_default_trees_share_a_bed_and_each_kind_colours_the_ground_once(monkeypatch):
    monkeypatch.setattr(flora, "stock_plant", lambda species, seed: painted((SPECIES.index(species) / 10, seed, 0)))
    plantings = flora.default_plantings((200.0, 3000.0), (), 5)
    trees = [each for each in plantings if each.distance > 1000]
    assert len({each.spacing for each in trees}) == 1
    assert len({each.model for each in plantings}) == len(plantings)
    assert {each.seed for each in plantings} == {5}
    conifers, broadleaves = (each for each in plantings if each.canopy)
    assert {conifers.rule, broadleaves.rule} == {each.rule for each in trees}
    assert conifers.canopy == pytest.approx(
        flora.CANOPY_LIGHT * np.array([SPECIES.index("pine") / 30, 1 / 3, 0]), abs=0.005
    )
