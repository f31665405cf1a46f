import base64
import re
from pathlib import Path

import pytest
from pages import outcome_of

from polykiln.pipeline.pages.batch import write_index


def with_page(report, large=b"large" * 600, small=b"small" * 90):
    icons = [
        f'<link rel="icon" sizes="{side}x{side}" href="data:image/webp;base64,{base64.b64encode(icon).decode()}">'
        for side, icon in ((48, small), (128, large))
    ]
    page = Path(report["output"]).with_suffix(".report.html")
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text("".join(icons))
    return report | {"page": str(page)}


def thumbnails(text):
    return [base64.b64decode(each)[:5] for each in re.findall(r'<img[^>]*base64,([^"]*)"', text)]


def test_failures_come_first_and_totals_add_up(tmp_path):
    outcomes = [
        outcome_of(tmp_path / "b.glb"),
        outcome_of(tmp_path / "a.glb") | {"up_to_date": True},
        {"source": "in/z.ply", "error": "in/z.ply: the file is empty."},
    ]
    text = write_index(outcomes, tmp_path).read_text(encoding="utf-8").replace("\xa0", " ")
    assert text.index("the file is empty.") < text.index('href="a.glb"') < text.index('href="b.glb"')
    for total in ("1 built, 1 up to date", "<b>3,000</b><small>from 200,000", "<b>500 kB</b>", "<b>1.50 s</b>"):
        assert total in text


@pytest.mark.parametrize(
    ("name", "link"),
    [
        ("props/old chair #2.glb", "props/old%20chair%20%232.report.html"),
        ("100%.v2.glb", "100%25.v2.report.html"),
        ("../木.glb", "../%E6%9C%A8.report.html"),
    ],
)
def test_links_are_relative_and_quoted(tmp_path, name, link):
    (folder := tmp_path / "out").mkdir()
    text = write_index([with_page(outcome_of(folder / name))], folder).read_text(encoding="utf-8")
    assert re.findall(r'<a href="([^"]*)"', text) == [link]
    assert thumbnails(text) == [b"large"]


def test_a_page_left_by_an_earlier_build_is_not_shown(tmp_path):
    text = write_index([with_page(outcome_of(tmp_path / "a.glb")) | {"page": None}], tmp_path).read_text("utf-8")
    assert 'href="a.glb"' in text
    assert not thumbnails(text)


def test_thousands_of_assets_get_small_thumbnails(tmp_path):
    index = write_index([with_page(outcome_of(tmp_path / f"{number}.glb")) for number in range(3000)], tmp_path)
    assert thumbnails(index.read_text(encoding="utf-8")) == [b"small"] * 3000
    assert index.stat().st_size < 3_000_000


def test_our_index_is_replaced_and_another_programs_is_kept(tmp_path):
    assert write_index([], tmp_path) == write_index([], tmp_path) == tmp_path / "index.html"
    (tmp_path / "index.html").write_text("my game")
    assert write_index([], tmp_path) == tmp_path / "polykiln-index.html"
    assert (tmp_path / "index.html").read_text() == "my game"
