import av
import numpy as np
import pytest
from flow_oracle import save_clip
from PIL import Image

from polykiln.core.errors import PolykilnError
from polykiln.formats.clips import read_clip
from polykiln.formats.flow_lines import Layer, NamedLine, encode_lines, read_lines
from polykiln.formats.video import encode_video

# Each frame is one flat colour, whose red is 20 times its number.
FRAMES = np.stack([np.full((32, 48, 3), (20 * index, 90, 200), np.uint8) for index in range(12)])


def read(path, **keywords):
    return read_clip(path, lambda size, fps: size, **keywords)


def numbers(clip):
    return np.rint(clip.frames[:, 5, 5, 0] / 20).tolist()


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_a_frame_that_is_held_is_repeated(tmp_path, suffix):
    clip = read(save_clip(tmp_path / f"clip{suffix}", FRAMES[:6], [50, 50, 150, 50, 50, 50]))
    assert (numbers(clip), clip.fps, clip.frames.shape[1:]) == ([0, 1, 2, 2, 2, 3, 4, 5], 20, (32, 48, 3))


@pytest.mark.parametrize(("delays", "fps", "count"), [([30, 30, 40] * 4, 30.6, 12), (0, 10, 12), (20, 25, 6)])
def test_a_gifs_delays_mean_what_they_do_in_a_browser(tmp_path, delays, fps, count):
    clip = read(save_clip(tmp_path / "clip.gif", FRAMES, delays))
    assert (clip.fps, len(clip.frames)) == (pytest.approx(fps, abs=0.1), count)


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_a_video_is_read_from_its_start_in_its_own_colours(tmp_path, suffix):
    (path := tmp_path / f"CLIP{suffix.upper()}").write_bytes(encode_video(FRAMES, (48, 32), 24, suffix))
    clip = read(path, start=0.25)
    assert (numbers(clip), clip.fps) == (list(range(6, 12)), pytest.approx(24, abs=0.1))
    assert np.abs(clip.frames.astype(int) - FRAMES[6:]).max() <= 4


def test_a_phones_video_is_turned_upright(tmp_path):
    marked = FRAMES.copy()
    marked[:, :8, :8] = 255
    encoded = encode_video(marked, (48, 32), 24, ".mp4")
    # The track's matrix, of a quarter turn clockwise.
    at = encoded.index(b"tkhd") + 44
    matrix = np.array([0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30], ">i4").tobytes()
    (path := tmp_path / "clip.mov").write_bytes(encoded[:at] + matrix + encoded[at + 36 :])
    clip = read(path)
    assert clip.size == (32, 48) and clip.frames[0, 3, -3].min() > 240


def test_a_folder_is_read_by_number_whatever_else_it_holds(tmp_path):
    for index, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(tmp_path / f"take2_{index + 1}.png")
    for name in ("Thumbs.db", "._take2_1.png"):
        (tmp_path / name).write_bytes(b"junk")
    clip = read(tmp_path, fps=12)
    assert (numbers(clip), clip.fps) == (list(range(12)), 12)
    Image.fromarray(FRAMES[0, :20]).save(tmp_path / "take2_13.png")
    with pytest.raises(PolykilnError, match="48x32, then 48x20"):
        read(tmp_path)
    (tmp_path / "take3_1.png").touch()
    with pytest.raises(PolykilnError, match=r"both take2_#\.png and take3_#\.png"):
        read(tmp_path)


def test_only_the_start_of_a_long_clip_is_kept(tmp_path):
    clip = read(save_clip(tmp_path / "clip.gif", np.tile(FRAMES, (11, 1, 1, 1))))
    assert len(clip.frames) == 120 and clip.is_cut


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp", ".mp4"])
@pytest.mark.parametrize("kept", [0, 40, 300])
def test_a_clip_that_is_cut_short_is_refused(tmp_path, suffix, kept):
    path, noise = tmp_path / f"clip{suffix}", np.random.default_rng(0).integers(0, 255, FRAMES.shape, np.uint8)
    whole = encode_video(noise, (48, 32), 24, suffix) if suffix == ".mp4" else save_clip(path, noise).read_bytes()
    path.write_bytes(whole[:kept])
    with pytest.raises(PolykilnError, match="damaged"):
        read(path)


def test_a_video_with_alpha_is_premultiplied(tmp_path):
    with av.open(tmp_path / "clip.mov", "w") as container:
        stream = container.add_stream("qtrle", 24, width=48, height=32, pix_fmt="argb")
        for frame in FRAMES:
            pixels = np.dstack([frame, np.full((32, 48), 51, np.uint8)])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgba")))
        container.mux(stream.encode())
    assert read(tmp_path / "clip.mov").frames[5, 0, 0].tolist() == [20, 18, 40, 51]


INKSCAPE = """<?xml version="1.0" encoding="UTF-8" standalone="no"?>
<svg width="210mm" height="297mm" viewBox="0 0 210 297" xmlns="http://www.w3.org/2000/svg"
 xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" xmlns:xlink="http://www.w3.org/1999/xlink">
<defs><marker id="arrow"><path d="M 0,0 5,5"/></marker></defs>
<g inkscape:label="Layer 1" inkscape:groupmode="layer" transform="translate(10,20)">
<image x="5" y="5" width="50" height="25" xlink:href="missing.png"/>
<path id="path12" inkscape:label="bend" d="m 10,7.5 c 0,5 5,5 10,10"/><rect width="4" height="4"/></g>
<g style="display:none"><path id="old" d="M 0,0 H 9"/></g></svg>"""
ILLUSTRATOR = """<?xml version="1.0" encoding="iso-8859-1"?>
<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN" "http://www.w3.org/Graphics/SVG/1.1/DTD/svg11.dtd" [
<!ENTITY ns_svg "http://www.w3.org/2000/svg">]>
<svg version="1.1" id="Layer_1" xmlns="&ns_svg;" x="0px" y="0px" viewBox="0 0 400 200" xml:space="preserve">
<style type="text/css">.st0{fill:none;stroke:#000;} .st1{display:none;}</style>
<polyline id="b_x65_nd" class="st0" points="40,20 60,50 120,100 "/><line class="st1" x2="5" y2="5"/></svg>"""


@pytest.mark.parametrize("text", [INKSCAPE, ILLUSTRATOR], ids=["Inkscape", "Illustrator"])
def test_an_editors_paths_land_on_the_clip(tmp_path, text):
    (path := tmp_path / "lines.svg").write_text(text)
    ((name, points),) = read_lines(path, (200, 100))
    assert name == "bend" and points[[0, -1]] == pytest.approx([20 + 10j, 60 + 50j], abs=1e-3)


def test_lines_and_their_names_come_back_as_written(tmp_path):
    line = NamedLine('rapids <"é"> & more', np.array([1.5 + 2j, 30 + 40.25j, 7]))
    (path := tmp_path / "lines.svg").write_bytes(encode_lines({"a": Layer([line], "#fff")}, (64, 48), b""))
    ((name, points),) = read_lines(path, (64, 48))
    assert name == line.name and points == pytest.approx(line.points)
    path.write_text(path.read_text("utf-8").replace('lines="1"', 'lines="2"'), "utf-8")
    with pytest.raises(PolykilnError, match="version 1, not '2'"):
        read_lines(path, (64, 48))
