import json
import re
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from polykiln.cli.main import run
from polykiln.compiler.plant.likeness import JUDGED_VIEWS, Onlookers
from polykiln.core.errors import PolykilnError
from polykiln.core.material import Material
from polykiln.core.mesh import Mesh
from polykiln.core.parallel import using_threads
from polykiln.formats.images import decode_image
from polykiln.formats.reading import read_scene
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.plant import parsing
from polykiln.pipeline.plant.asset import compile_plant
from polykiln.pipeline.plant.parsing import parse_grammar, read_grammar
from polykiln.pipeline.plant.run import synthesize_plant
from polykiln.pipeline.plant.stock import SPECIES, grammar_path, stock_plant
from polykiln.runtime.impostors import impostor_of
from polykiln.synth.plant.sheets import joined
from polykiln.synth.plant.specimen import Specimen

MANUAL = (Path(__file__).parents[2] / "docs/plants.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture(scope="module")
def sapling(tmp_path_factory):
    """The manual's example, as Notepad saves it."""
    path = tmp_path_factory.mktemp("plants") / "Young tree.Plant.TOML"
    path.write_text(EXAMPLE, encoding="utf-8-sig", newline="\r\n")
    report = synthesize_plant(str(path), path.parent / "out", 5, Observer())
    return report, read_scene(Path(report["output"]))


def test_a_tree_has_every_kind_of_level_in_one_file(sapling):
    report, scene = sapling
    levels, (node,) = report["levels"], scene.nodes
    meshes = [scene.meshes[each] for each in (node.mesh, *node.lods)]
    assert json.loads(Path(report["output"]).with_name("Young tree.report.json").read_text()) == report
    assert [level["kind"] for level in levels] == ["mesh", "mesh", "cards", "impostor"]
    assert [level["triangles"] for level in levels] == [mesh.triangle_count for mesh in meshes]
    assert (np.diff([1501, *(mesh.triangle_count for mesh in meshes)]) < 0).all()
    assert scene.screen_coverages == pytest.approx([level["screen_coverage"] for level in levels])
    assert (np.diff(scene.screen_coverages) < 0).all()
    assert -0.15 < meshes[0].positions[:, 1].min() < -0.1

    in_ball = np.insert(meshes[0].positions, 3, 1, axis=1) @ np.linalg.inv(impostor_of(meshes[-1]).mesh_from_impostor).T
    assert 0.9 < np.linalg.norm(in_ball[:, :3], axis=1).max() < 1


def test_each_level_looks_like_the_first(sapling):
    _, mesh, cards, impostor = sapling[0]["levels"]
    for level, tolerance in ((mesh, 0.06), (cards, 0.06), (impostor["octahedral"], 0.15)):
        assert level["coverage"] == pytest.approx(1, abs=tolerance)
        assert level["color"] == pytest.approx([1, 1, 1], abs=tolerance)
        assert level["silhouette_error"] < 0.2


def test_cut_outs_keep_their_coverage_in_plain_mips(sapling):
    materials = {material.name: material for material in sapling[1].materials}
    for name, texels in (("twig", 16), ("cards", 4)):
        alpha = decode_image(materials[name].base_color_texture.image)[:, :, 3]
        mip = alpha.reshape(-1, texels, len(alpha) // texels, texels).mean(axis=(1, 3))
        assert (mip > 127.5).mean() == pytest.approx((alpha > 127.5).mean(), rel=0.07)


def test_an_impostor_is_clear_between_its_frames(sapling):
    """Its shader blends by alpha, so any that is left there shows as a box."""
    alpha = decode_image(sapling[1].materials[-1].base_color_texture.image)[:, :, 3]
    assert alpha.any()
    assert not alpha[:: len(alpha) // 9].any()


def test_the_bytes_depend_on_the_seed_and_not_on_the_threads(sapling):
    with using_threads(3):
        again = compile_plant(Specimen(parse_grammar(tomllib.loads(EXAMPLE)), 5), "Young tree")
    assert again.glb == Path(sapling[0]["output"]).read_bytes()


def test_likeness_measures_a_square_that_is_halved_and_darkened():
    positions = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], np.float32)
    square = Mesh(positions=positions, faces=np.array([[0, 1, 2], [0, 2, 3]], np.int32))
    onlookers, cut_out = Onlookers(positions, JUDGED_VIEWS), Material(alpha_mode="mask")
    whole = onlookers.see(square, [cut_out])
    half = onlookers.see(square.take_faces([0]), [replace(cut_out, base_color=(0.5, 1, 0.25, 1))]).likeness_to(whole)
    assert (half.coverage, half.silhouette_error, *half.color) == pytest.approx([0.5, 1 / 3, 0.5, 1, 0.25], abs=0.01)
    closed = replace(
        square, faces=np.concatenate([square.faces, square.faces[:, ::-1]] * 3), material_ids=np.zeros(12, np.int32)
    )
    assert onlookers.overdraw(closed, [cut_out], whole) == pytest.approx(3, rel=0.02)


@pytest.mark.parametrize("species", SPECIES)
def test_every_species_stands_on_the_origin_within_its_budget(species):
    grammar = read_grammar(grammar_path(species))
    mesh = joined(Specimen(grammar, 0).sheets(grammar.triangles))
    height = mesh.positions[:, 1].max()
    assert 0.8 * grammar.triangles <= len(mesh.faces) <= grammar.triangles
    assert -0.2 * height < mesh.positions[:, 1].min() < 0
    assert np.abs(mesh.positions[:, [0, 2]].mean(axis=0)).max() < 0.3 * height


def test_stock_is_grown_once_and_again_if_its_entry_is_damaged(tmp_path, monkeypatch):
    first_seed = stock_plant("grass", 1)  # with the kernels from their usual cache
    monkeypatch.setenv("POLYKILN_CACHE_DIR", str(tmp_path))
    glb = stock_plant("grass", 2)
    assert glb != first_seed
    (entry,) = (tmp_path / "plants").iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert stock_plant("grass", 2) == glb
    monkeypatch.delattr("polykiln.pipeline.plant.asset.plant_levels")
    assert stock_plant("grass", 2) == glb


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "version 1, not 2"),
        ('start = "trunk"', "", "start is missing"),
        ("[leaves.leaf]", "[leafs.leaf]", "no key leafs. Did you mean leaves?"),
        ("[leaves.leaf]", "[[leaves]]", "starts with [leaves.NAME]"),
        ("[leaves.leaf]", "[leaves.twig]", "two rules are called twig"),
        ("gnarl", "gnarls", "in stems.branch, there is no key gnarls. Did you mean gnarl?"),
        ("gnarl = 0.3", "gnarl = nan", "gnarl must be a number from 0 to 5"),
        ("gnarl = 0.3", 'bark = "scaly"', "no key bark. Put it at the top."),
        ("length = 5", 'length = "1+4"', "length must be a number"),
        ("length = 5", "", "start names trunk, which has no parent"),
        ('rule = "leaf"', 'rule = "leef"', "twig grows leef, but no rule is called that. Did you mean leaf?"),
        ('rule = "leaf"', 'rule = "spray"', "leads to the spray spray"),
        ("count = 7", "count = 7, spacing = 1", "in stems.trunk, grows number 1: give count or spacing"),
        ("[70, 25]", "[]", "angles must be one value, or a list"),
        ('"#6a8c38"', '"green"', 'colors must be "#rrggbb"'),
        ("length = 0.17", "outline = 0", "outline is 0 all along"),
    ],
)
def test_a_faulty_grammar_names_its_fault(old, new, message):
    with pytest.raises(PolykilnError, match=re.escape(message)):
        parse_grammar(tomllib.loads(EXAMPLE.replace(old, new)))


def test_the_manual_lists_every_key_and_species():
    rule_keys = [key for _, keys in parsing.RULE_TABLES.values() for key in keys]
    listed = set(re.findall(r"^\| `(\w+)` ", MANUAL, re.MULTILINE))
    assert {*parsing.PLANT_KEYS, *parsing.SHOOT_KEYS, *rule_keys, *SPECIES} <= listed


def test_the_command_takes_its_input_after_flags_and_prints_the_report(tmp_path, capsys):
    assert run(["synth", "plant", "-o", str(tmp_path), "--seed", "3", "grass", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [(level["triangles"], level["texels"]) for level in report["levels"]] == [(60, 0), (16, 0)]
    assert (tmp_path / "grass.glb").read_bytes() == stock_plant("grass", 3)
    assert run(["synth", "plant", "grass", "-o", str(tmp_path)]) == 0
    assert "LOD1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["plants"], "Did you mean plant?"),
        (["plant", "brich"], "no species brich. Did you mean birch?"),
        (["plant", "spruce"], "Did you mean conifer?"),
        (["plant", "tree.toml"], "tree.toml: a grammar is called NAME.plant.toml"),
        (["plant", "missing.plant.toml"], "missing.plant.toml: cannot read the grammar"),
        (["plant", "bare.plant.toml"], "bare.plant.toml: nothing grows that can be seen"),
        (["plant", "grass", "--seed", "-1"], "--seed must be a whole number"),
        (["plant", "grass", "bush"], "bush is one argument too many"),
    ],
)
def test_bad_usage_writes_nothing(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("bare.plant.toml").write_text('start = "a"\nstems.a = { length = 1, radius = 0 }')
    assert run(["synth", *words, "-o", "out"]) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_grammar_given_to_build_names_the_command_that_takes_it(tmp_path, capsys):
    assert run(["build", str(grammar_path("grass")), "-o", str(tmp_path)]) == 2
    assert "polykiln synth plant" in capsys.readouterr().err
