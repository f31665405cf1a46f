import json
import re
import shutil

import numpy as np
import pytest
from flow_oracle import (
    degrees_off,
    flipbook_frames,
    gif_frames,
    gradient_energy,
    motion_at,
    octaves,
    save_clip,
    steps,
    translation,
)

from polykiln.cli.main import run
from polykiln.formats.clips import read_clip

FALLING = translation(0, 3, shape=(96, 96))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    save_clip(folder / "fall.webp", FALLING)
    save_clip(folder / "photo.png", FALLING[:1])
    save_clip(folder / "frozen.png", [FALLING[0] + np.uint8(index % 2) for index in range(6)])
    save_clip(folder / "large.png", [np.full((512, 512, 3), index, np.uint8) for index in range(4)])
    return folder


@pytest.fixture(autouse=True)
def folder(clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The picture of the lines would have far more pixels than these loops.
    monkeypatch.setattr("polykiln.pipeline.synth.flow.pictures._PANEL", 64)
    shutil.copytree(clips, tmp_path, dirs_exist_ok=True)
    return tmp_path


def synth(folder, text, clip="fall.webp"):
    (folder / "fall.flow.toml").write_text(f"version = 1\nclip = '{clip}'\n{text}")
    return run(["synth", "flow", "fall.flow.toml", "-o", "out"])


def baked(folder, text, clip="fall.webp"):
    assert synth(folder, text, clip) == 0
    return flipbook_frames(folder / "out/fall.flipbook.json")


def report_in(folder):
    return json.loads((folder / "out/fall.report.json").read_text())


def test_a_clip_alone_gives_a_flipbook_with_motion_vectors_and_a_true_report(folder):
    assert run(["synth", "flow", "fall.webp", "-o", "out"]) == 0
    book, report = folder / "out/fall.flipbook.json", report_in(folder)
    frames, manifest = flipbook_frames(book).astype(float), json.loads(book.read_text())
    assert frames.shape == (30, 96, 96, 3) and manifest["fps"] == 10
    assert manifest["tile"] == "none"
    texels = (flipbook_frames(book, "motion")[..., :2] - 128.0) / 127 * manifest["motion_scale"] * 96
    assert np.abs(texels - (0, 3)).mean() < 0.1
    assert report["steps"]["seam"] == pytest.approx(np.abs(frames[0] - frames[-1]).mean(), rel=0.01)
    assert report["sharpness"]["least"] == pytest.approx(
        gradient_energy(frames).min() / gradient_energy(FALLING).mean(), abs=0.02
    )
    assert [line["pixels_per_second"] for line in report["lines"]] == pytest.approx([30] * len(report["lines"]), abs=1)
    assert len(report["lines"]) >= 6 and (folder / "out/fall.lines.png").exists()


def test_the_written_lines_are_edited_in_place_and_fed_back(folder):
    baked(folder, "seconds = 1")
    path = folder / "out/fall.lines.svg"
    assert abs(motion_at(baked(folder, "lines = 'out/fall.lines.svg'"), 48, 48) - 3j) < 0.3
    turned = re.sub(r'(label="output lines")', r'\1 transform="rotate(-45 48 48)"', path.read_text())
    path.write_text(turned)
    assert abs(motion_at(baked(folder, "lines = 'out/fall.lines.svg'"), 48, 48) - 3 * np.exp(0.25j * np.pi)) < 0.4
    assert path.read_text() == turned and (folder / "out/fall.lines-used.svg").exists()


def test_lines_of_a_recipe_are_in_the_files_pixels_and_may_be_drawn_backwards(folder):
    lines = "[[line]]\nname = 'a'\npoints = [[30, 96], [30, 0]]\n[[line]]\nsource = 'a'\npoints = [[96, 96], [0, 0]]"
    frames = baked(folder, "size = 64\nseconds = 2\n" + lines)
    assert frames.shape[:3] == (20, 64, 64) and abs(motion_at(frames, 32, 32, 32) - 2 * np.exp(0.25j * np.pi)) < 0.3
    assert report_in(folder)["lines"] == [{"name": "a", "pixels_per_second": pytest.approx(30, abs=1)}]
    assert "a was drawn against the flow" in report_in(folder)["warnings"][0]


def test_a_tiling_video_of_a_clip_with_odd_sides(folder):
    save_clip(folder / "odd.png", FALLING[:, :95, :65])
    assert synth(folder, "format = 'mp4'\ntile = 'y'\nseconds = 1.5", "odd.png") == 0
    video = read_clip(folder / "out/fall_loop.mp4", lambda size, fps: size)
    assert (video.frames.shape, video.fps) == ((15, 82, 64, 3), 10) and abs(motion_at(video.frames, 32, 40) - 3j) < 0.3


def test_alpha_flows_with_the_colour(folder):
    flame = np.concatenate([np.broadcast_to(np.uint8([250, 120, 30]), FALLING.shape), FALLING[..., 1:2]], axis=3)
    flame[:, :, :20] = 0
    frames = baked(folder, "seconds = 1", save_clip(folder / "flame.png", flame).name)
    assert not frames[:, :, :18, 3].any() and np.abs(frames[:, :, 24:, :3] - np.array([250, 120, 30])).mean() < 3
    assert abs(motion_at(frames[..., [3, 3, 3]], 56, 48) - 3j) < 0.3


def test_with_no_clip_a_brook_is_looped(folder):
    (folder / "small.toml").write_text("size = 96\nseconds = 0.5")
    assert run(["synth", "flow", "small.toml", "-o", "out"]) == 0
    assert degrees_off(motion_at(flipbook_frames(folder / "out/small.flipbook.json"), 48, 48), 1j) < 35
    (folder / "small.toml").write_text("start = 1")
    assert run(["synth", "flow", "small.toml", "-o", "out"]) == 2


def test_a_slow_flow_keeps_its_pace_or_warns_that_the_loop_is_too_short(folder, capsys):
    save_clip(folder / "slow.webp", clip := translation(0, 0.1, 90, shape=(64, 64)))
    frames = baked(folder, "seconds = 9\nfps = 10", "slow.webp")
    assert steps(frames).max() < 1.3 * steps(clip)[1:].max() and "as fast as" not in capsys.readouterr().err
    baked(folder, "seconds = 0.4\nfps = 10", "slow.webp")
    assert "times as fast as the clip" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "clip", "message"),
    [
        ("", "absent.gif", "absent.gif: cannot read the clip"),
        ("", "photo.png", "photo.png: it has 1 frame, and a clip needs at least 4"),
        ("start = 5", "fall.webp", "0 frames after 5 s"),
        ("", "frozen.png", "nothing in the clip moves"),
        ("", "fall.flow.toml", "damaged, or not a clip"),
        ("bend = [[0.5, 0], [0.5, 1]]", "fall.webp", "bend is under 2 pixels long"),
        ("lines = 'photo.png'", "fall.webp", "photo.png: this is not a valid SVG"),
        ("[[line]]\nsource = 'lin1'\npoints = [[0, 0], [9, 9]]", "fall.webp", "Did you mean line1?"),
        ("seconds = 120\nsize = 512", "large.png", "too many for one flipbook"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(folder, capsys, text, clip, message):
    assert synth(folder, text, clip) == 2
    assert message in capsys.readouterr().err and not (folder / "out").exists()


def test_the_water_clip_loops_sharply_and_follows_a_bend(folder, corpus):
    path = corpus / "terrain/video/water_3.gif"
    clip = gif_frames(path)
    plain, turned = (baked(folder, text, path) for text in ("", "bend = [[128, 0], [128, 100], [288, 260]]"))
    for frames in (plain, turned):
        assert steps(frames)[0] <= np.median(steps(clip)[1:]) and steps(frames).max() < 1.06 * steps(clip)[1:].max()
        assert gradient_energy(frames) / gradient_energy(clip).mean() == pytest.approx(1, abs=0.1)
        assert octaves(frames)[:, 1:] / octaves(clip)[:, 1:].mean(axis=0) == pytest.approx(1, abs=0.15)
    assert degrees_off(sum(motion_at(turned, 128, y, 64) for y in (40, 55, 70)), 1j) < 10
    for frames, wanted in ((plain, 1j), (turned, 1 + 1j)):
        after = sum(motion_at(frames, 128 + along, 100 + along, 64) for along in (50, 65, 80, 95))
        assert degrees_off(after, wanted) < (15 if frames is plain else 8)
