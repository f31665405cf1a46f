import io
import os
from pathlib import Path

import numpy as np
import pytest
from built_assets import QUICK
from pages import ball_named, complaints_of, outcome_of, start_chromium
from PIL import Image
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

import polykiln
from polykiln.cli.main import run
from polykiln.pipeline.pages.batch import write_index

pytestmark = pytest.mark.long
MARKUP = "\"'><script>window.ran=1</script><img src=x>{{7*7}}"
# No file name holds a slash, and on Windows none holds an angle bracket.
STEM = "a&amp;b #1" if os.name == "nt" else '<script>"&amp; #1'


@pytest.fixture(scope="module")
def browser():
    with start_chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    source = ball_named(folder / f"{STEM}.glb", MARKUP)
    kept = {"triangles": 1000, "lods": 2, "maps": None, "texture_size": None, "report": True}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("polykiln.inspection.page.viewer.SIZE", (400, 300))
        patch.setattr("polykiln.measure.compare._RAYS_PER_VIEW", 1000)
        report = polykiln.build(source, folder / "out", **QUICK | kept)
        assert run(["compare", report["output"], str(source), "--report", str(folder / "compare.html")]) == 0
    # A normal map without tangents is a fault.
    faulty = source.with_name(f"{STEM}.faulty.glb")
    faulty.write_bytes(source.read_bytes().replace(b'"TANGENT"', b'"_TANGEN"'))
    assert run(["doctor", str(faulty), "--report", str(folder / "doctor.html")]) == 1
    outcomes = [report | {"warnings": [MARKUP]}, {"source": MARKUP, "error": MARKUP}]
    return {
        "build": Path(report["page"]),
        "compare": folder / "compare.html",
        "doctor": folder / "doctor.html",
        "index": write_index(outcomes, folder / "out"),
    }


@pytest.fixture
def visit(browser):
    def visit(page, width=1280, scheme="light"):
        screen = {"width": width, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        browser.get(page.as_uri())

    yield visit
    assert complaints_of(browser) == []


def find(browser, selector):
    return browser.find_element(By.CSS_SELECTOR, selector)


def seen(element):
    return np.array(Image.open(io.BytesIO(element.screenshot_as_png)).convert("RGB"), int)


def shown_pictures(browser):
    return sorted(
        img.get_attribute("alt") for img in browser.find_elements(By.CSS_SELECTOR, ".stage img:not([hidden])")
    )


@pytest.mark.parametrize("kind", ["build", "compare", "doctor", "index"])
def test_names_stay_text_and_every_picture_loads(browser, visit, pages, kind):
    visit(pages[kind])
    text = find(browser, "body").text
    assert STEM in text
    assert MARKUP in text
    assert browser.execute_script("return [window.ran, document.scripts.length]") == [None, 1]
    widths = browser.execute_script(
        "return Promise.all([...document.querySelectorAll('img[src]')].map(i => i.decode().then(() => i.naturalWidth)))"
    )
    assert widths and min(widths) > 0


def test_the_wipe_follows_the_pointer_and_the_keys(browser, visit, pages):
    visit(pages["build"])
    find(browser, "[value=wire] + span").click()
    stage, wipe = find(browser, ".stage"), find(browser, "#wipe")
    wipe.send_keys(Keys.HOME)
    result = seen(stage)[80:-80]
    wipe.send_keys(Keys.END)
    source = seen(stage)[80:-80]
    width = source.shape[1]
    ActionChains(browser).move_to_element(stage).click_and_hold().move_by_offset(-width // 10, 0).release().perform()
    both, line = seen(stage)[80:-80], round(0.4 * width)
    for part, same, other in ((slice(10, line - 10), source, result), (slice(line + 10, -10), result, source)):
        assert np.abs(both - same)[:, part].max() <= 2
        assert np.abs(both - other)[:, part].max() > 40
    wipe.send_keys(Keys.RIGHT)
    assert wipe.get_property("value") == "41"


def test_the_keyboard_reaches_every_mode_level_and_view(browser, visit, pages):
    visit(pages["build"])
    assert shown_pictures(browser) == ["LOD0, Front, Shaded", "Source, Front, Shaded"]
    find(browser, "#wipe").send_keys(Keys.TAB)
    ActionChains(browser).send_keys(Keys.DOWN * 2, Keys.TAB, Keys.RIGHT, Keys.TAB, Keys.RIGHT * 2).perform()
    assert shown_pictures(browser) == ["LOD1, Close-up, Distance"]
    assert "Distance in" in find(browser, ".legend").text
    assert not find(browser, ".handle").is_displayed()


def test_a_map_opens_large_and_closes(browser, visit, pages):
    visit(pages["build"])
    find(browser, ".zoom").send_keys(Keys.ENTER)
    assert find(browser, "dialog img").size["width"] > 800
    ActionChains(browser).send_keys(Keys.ESCAPE).perform()
    assert not find(browser, "dialog").is_displayed()


@pytest.mark.parametrize("kind", ["build", "compare", "doctor", "index"])
def test_a_narrow_screen_needs_no_sideways_scrolling_and_dark_is_dark(browser, visit, pages, kind):
    for scheme, tones in (("light", range(200, 256)), ("dark", range(60))):
        visit(pages[kind], 340, scheme)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 340
        assert int(np.median(seen(find(browser, "header")))) in tones


def test_the_index_leads_to_an_assets_page(browser, visit, pages):
    visit(pages["index"])
    find(browser, "#assets a").click()
    assert find(browser, "h1").text == STEM


def test_a_long_index_sorts_filters_and_grows(browser, visit, tmp_path):
    outcomes = [outcome_of(tmp_path / f"rock{number:03}.glb", source_triangles=number * 7) for number in range(1, 601)]
    visit(write_index(outcomes, tmp_path))
    find(browser, "#more").click()
    assert find(browser, "#shown").text == "Showing 500 of 600"
    find(browser, "th:nth-child(2) button").send_keys(Keys.ENTER)
    assert find(browser, "#assets a").text == "rock600"
    find(browser, "#filter").send_keys("K00")
    assert find(browser, "#shown").text == "Showing 9 of 600"


def test_a_request_or_an_error_would_be_noticed(browser, visit, tmp_path):
    (page := tmp_path / "faulty.html").write_text('<img src="lost.png"><script>missing()</script>')
    visit(page)
    complaints = complaints_of(browser)
    assert (tmp_path / "lost.png").as_uri() in complaints
    assert any("missing is not defined" in each for each in complaints)
