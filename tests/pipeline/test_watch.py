import numpy as np
import pytest
import trimesh
from built_assets import QUICK, Asset, blob, build, save
from PIL import Image
from shapes import joined, sphere

from polykiln import PolykilnError
from polykiln.pipeline.jobs import plan_source
from polykiln.pipeline.observer import Observer
from polykiln.pipeline.options.parsing import parse_options
from polykiln.pipeline.preview import clustered
from polykiln.pipeline.watch import Watcher

RECIPE = (
    'source = "{}"\noutput = "out"\ntriangles = 200\nlods = 2\ntexture_size = 64\nno_cache = true\ndevice = "cpu"\n'
)


def watching(folder, name, extra='maps = ["normal"]'):
    """A function that gives what the saves so far have caused."""
    recipe = folder / "recipe.toml"
    recipe.write_text(RECIPE.format(name) + extra)
    watcher = Watcher(plan_source(recipe, None, {})[0], lambda: plan_source(recipe, None, {})[0], Observer())
    return lambda: [*watcher.poll(), *watcher.poll()]


@pytest.fixture
def outcomes(tmp_path):
    save(tmp_path / "ball.ply", *blob(2))
    outcomes = watching(tmp_path, "ball.ply")
    assert [report["preview"] for report in outcomes()] == [False]
    assert outcomes() == []
    return outcomes


def test_a_saved_sculpt_gives_a_preview_and_then_the_full_asset(outcomes, tmp_path):
    save(tmp_path / "ball.ply", *blob(3))
    preview, full = outcomes()
    assert (preview["preview"], preview["source_triangles"], len(preview["levels"])) == (True, 1280, 1)
    assert not full["preview"]
    assert Asset(full).data == build(tmp_path / "ball.ply", tmp_path / "fresh", lods=2).data


def test_a_changed_bake_option_redoes_the_bake_alone(outcomes, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE.format("ball.ply") + 'maps = ["normal", "height"]')
    (report,) = outcomes()
    assert list(report["seconds"]) == ["bake", "encode", "write", "total"]
    assert (tmp_path / "out/ball.height.png").exists()


@pytest.mark.parametrize("name", ["ball.ply", "recipe.toml"])
@pytest.mark.parametrize("length", [None, 12])
def test_a_missing_or_half_written_file_keeps_the_last_asset_and_the_watch(outcomes, tmp_path, name, length):
    path, asset = tmp_path / name, (tmp_path / "out/ball.glb").read_bytes()
    whole = path.read_bytes()
    path.write_bytes(whole[:length]) if length else path.unlink()
    (error,) = outcomes()
    assert isinstance(error, PolykilnError)
    assert name in str(error)
    assert outcomes() == []
    assert (tmp_path / "out/ball.glb").read_bytes() == asset
    path.write_bytes(whole)
    assert Asset(outcomes()[-1]).data == asset


def test_a_save_during_a_build_abandons_it(tmp_path):
    source = save(tmp_path / "ball.ply", *blob(2))
    [job] = plan_source(source, tmp_path / "out", parse_options(QUICK))
    labels = []

    class SavingOnce(Observer):
        def task(self, label):
            if label == "simplify" and label not in labels:
                save(source, *blob(3))
            labels.append(label)
            return super().task(label)

    watcher = Watcher(job, lambda: job, SavingOnce())
    assert list(watcher.poll()) == []
    assert "bake LOD0" not in labels
    assert [report["source_triangles"] for report in [*watcher.poll(), *watcher.poll()]] == [1280, 1280]


def test_a_preview_starts_from_clusters_that_keep_the_shape_and_the_parts():
    rough = clustered(joined(sphere(6), sphere(4, radius=0.249), as_parts=True))
    assert 15_000 < len(rough.faces) < 40_000
    radii = np.linalg.norm(rough.positions[rough.faces], axis=2)
    assert np.abs(radii - np.array([0.25, 0.249])[rough.part_ids, None]).max() < 2e-4


def test_a_saved_texture_is_baked_again(tmp_path):
    positions, faces = blob(2)
    visual = trimesh.visual.TextureVisuals(positions[:, :2] / 3 + 0.5, image=Image.new("RGB", (4, 4), "red"))
    trimesh.Trimesh(positions, faces, visual=visual).export(tmp_path / "ball.obj")
    outcomes = watching(tmp_path, "ball.obj", "")

    def strongest_channel():
        asset = Asset(outcomes()[-1])
        return asset.pixels(asset.material["pbrMetallicRoughness"]["baseColorTexture"]).mean(axis=(0, 1)).argmax()

    assert strongest_channel() == 0
    next(tmp_path.glob("*.png")).write_bytes(b"")
    (error,) = outcomes()
    assert "the file is empty" in str(error)
    Image.new("RGB", (4, 4), "blue").save(next(tmp_path.glob("*.png")))
    assert strongest_channel() == 2


def test_a_preview_does_not_warn_of_the_maps_that_it_leaves_for_later(tmp_path):
    save(tmp_path / "ball.ply", *blob(2))
    outcomes = watching(tmp_path, "ball.ply", 'loose_maps = ["height"]\nmaps = ["normal"]')
    outcomes()
    save(tmp_path / "ball.ply", *blob(3))
    assert [report["warnings"] for report in outcomes()] == [[], []]
