import os

import pytest

from polykiln.cli.main import run
from polykiln.pipeline.demo_world import coast, files
from polykiln.pipeline.demo_world.run import ASSETS, TERRAIN, is_stale
from polykiln.pipeline.fields.reading import read_field
from polykiln.pipeline.jobs import plan_source
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.terrain.recipe import recipe_of
from polykiln.pipeline.viewing.shelf import Shelf


@pytest.fixture
def folder(tmp_path):
    """The sources that take kernels to make are there already."""
    for name in "rig.gltf", "coast.png", "forest.png":
        (tmp_path / name).write_text("mine")
    files.write_sources(tmp_path, Observer())
    return tmp_path


def test_the_scene_names_every_system_and_only_what_the_recipes_build(folder):
    scene, terrain = Shelf().description(folder / "scene.toml"), recipe_of(folder / TERRAIN, {})
    jobs = [job for name in ASSETS for job in plan_source(folder / name, None, {})]
    built = {job.folder / f"{job.name}.glb": job.options.as_ for job in jobs}
    assert {each.file for each in (*scene.assets, *scene.crowds)} == set(built)
    assert {"displaced", "subdiv"} <= {built[each.file] for each in scene.assets}
    assert scene.terrain.file == terrain.output / "terrain.pkterrain"
    assert all([terrain.roads, terrain.caves, terrain.plants, scene.crowds[0].paths, scene.camera.path])
    assert all([scene.ocean, scene.clouds, scene.smoke, scene.particles])
    assert all(read_field(path).edits for path in folder.glob("*.sdf.toml"))


def test_the_files_place_the_map_as_it_was_made(folder):
    scene, terrain = Shelf().description(folder / "scene.toml"), recipe_of(folder / TERRAIN, {})
    assert tuple(scene.terrain.position[::2]) == coast.CORNER
    assert terrain.cell_size == (coast.CELL_SIZE, coast.CELL_SIZE)
    assert (terrain.height_scale, terrain.height_offset) == (coast.HEIGHT_STEP, coast.SEA_BED)
    assert {y for _, y, _ in scene.crowds[0].paths[0].points} == {coast.TERRACE}


def test_sources_that_are_there_stay(folder):
    (folder / "scene.toml").write_text("mine")
    (folder / "hero.toml").unlink()
    files.write_sources(folder, Observer())
    assert (folder / "scene.toml").read_text() == (folder / "coast.png").read_text() == "mine"
    assert (folder / "hero.toml").exists()


def test_an_output_is_stale_if_it_is_missing_or_older_than_an_input(tmp_path):
    for seconds, name in enumerate("abc"):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (1e9 + 10 * seconds,) * 2)
    old, output, new, missing = (tmp_path / name for name in "abcd")
    assert not is_stale([output], [old])
    assert is_stale([output], [old, new])
    assert is_stale([output, missing], [old])


def test_options_of_a_build_are_refused_before_anything_is_written(tmp_path, capsys):
    assert run(["demo", "--world", "-o", str(tmp_path / "out"), "--triangles", "500"]) == 2
    assert "--triangles does not go with --world" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
