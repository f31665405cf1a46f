"""The default plantings, and the colour that a model lends the ground."""

import contextlib

import numpy as np
import pytest
from built_scenes import ball
from drawn import alone

from polykiln.compiler.plant.levels import materials_of
from polykiln.core.material import Material
from polykiln.core.mesh import Attribute
from polykiln.core.parallel import using_threads
from polykiln.formats.glb_writer import encode_glb
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.plant import figures, nursery
from polykiln.pipeline.plant.parsing import read_grammar
from polykiln.pipeline.plant.stock import FIGURES, SPECIES, grammar_path, stock_plant
from polykiln.pipeline.terrain import flora
from polykiln.synth.plant.sheets import joined
from polykiln.synth.plant.specimen import Specimen


def painted(color, **fields):
    return encode_glb(alone(ball(**fields), Material(base_color=(*color, 1))), reorder=False).data


def test_a_canopy_follows_the_colour_that_is_seen():
    halved = Attribute(np.full((len(ball().positions), 3), 0.5, np.float32))
    assert figures.canopy_of(painted((0.2, 0.6, 0.1), colors=halved)) == pytest.approx(
        figures.CANOPY_LIGHT * np.array([0.1, 0.3, 0.05]), abs=0.005
    )


def test_the_default_trees_share_a_bed_and_each_kind_colours_the_ground_once():
    planned = flora.default_plantings((200.0, 3000.0), (), 5)
    plantings = [each.planting for each in planned]
    trees = [each for each in plantings if each.distance > 1000]
    assert len({each.spacing for each in trees}) == 1
    assert len({(each.name, variant) for each, variant in planned}) == len(plantings)
    assert {each.seed for each in plantings} == {5}
    conifers, broadleaves = (each for each in plantings if each.canopy)
    assert {conifers.rule, broadleaves.rule} == {each.rule for each in trees}


@pytest.mark.parametrize("species", SPECIES)
def test_a_species_has_the_figure_that_is_stated(species):
    grammar = read_grammar(grammar_path(species))
    specimen = Specimen(grammar, 0)
    mesh = joined(specimen.sheets(grammar.triangles))
    sides, figure = np.ptp(mesh.positions, axis=0), FIGURES[species]
    assert (max(sides[::2]), sides[1]) == pytest.approx(figure[:2], rel=0.03)
    assert figures.canopy_color(mesh, materials_of(specimen)) == pytest.approx(figure.canopy, rel=0.06)


@pytest.mark.parametrize("can_start", [True, False])
def test_plants_that_are_missing_are_grown_with_progress_and_alike_in_any_process(monkeypatch, caplog, can_start):
    wanted = {("grass", seed): stock_plant("grass", seed) for seed in (0, 1)}
    assert nursery.stock_plants(wanted, Observer()) == wanted and not caplog.text
    monkeypatch.setattr(nursery, "is_in_stock", lambda *_: False)
    monkeypatch.setattr(nursery, "_LEAST_HEIGHT_APART", 0)
    if can_start:
        monkeypatch.delattr(nursery, "stock_plant")
    else:
        monkeypatch.setattr("sys.executable", "no such program")
    shares, observer = [], Observer()
    observer.task = lambda _: contextlib.nullcontext(shares.append)
    with using_threads(2):
        assert nursery.stock_plants(wanted, observer) == wanted
    assert sorted(shares) == [0.5, 1] and "Growing" in caplog.text
