"""Every link leads somewhere, and every example is read by the code that would read it from a user."""

import json
import re
import tomllib

from manual import PAGES, ROOT, anchors_of, blocks_of, commands_in, links_of, name_of, prose_of

from polykiln.cli.arguments import parse_arguments
from polykiln.pipeline.fields.reading import read_field
from polykiln.pipeline.options import DECLARATIONS
from polykiln.pipeline.options.commands import FLAGS
from polykiln.pipeline.options.declaration import parse_declared
from polykiln.pipeline.options.parsing import parse_options
from polykiln.pipeline.plant.parsing import read_grammar
from polykiln.pipeline.recipe import read_folder_recipe, read_preset, read_recipe
from polykiln.pipeline.synth import job
from polykiln.pipeline.synth.flow.recipe import FlowRecipe
from polykiln.pipeline.synth.noise.recipe import read_noise
from polykiln.pipeline.synth.wang.table import WangRecipe
from polykiln.pipeline.terrain.recipe import recipe_of
from polykiln.pipeline.viewing.scene_file import read_scene_file


def read_terrain_recipe(path):
    """A block may show only some tables."""
    has_map = tomllib.loads(path.read_text(encoding="utf-8")).keys() & {"source", "generate"}
    return recipe_of(path.rename(path.with_suffix(".terrain.toml")), {} if has_map else {"generate": (65, 65)})


def read_flow(path):
    return job.read_recipe(path, FlowRecipe)


# Folders that commands write, which are not in the tree.
WRITTEN = ("unity/", "unreal/")

# For each of a page's TOML blocks in turn. The last serves the rest, and a page that is not here shows scenes.
READERS = {
    "caves": [read_terrain_recipe],
    "distance-fields": [read_field],
    "elevation-to-tiles": [read_terrain_recipe],
    "flow": [read_flow],
    "kitbash-to-engine": [read_recipe],
    "libraries": [read_folder_recipe],
    "noise": [read_noise],
    "plants": [read_grammar],
    "platforms": [read_preset, read_recipe],
    "scan-to-web": [read_recipe],
    "terrain": [read_terrain_recipe],
    "usage": [read_recipe],
    "wang": [lambda path: job.read_recipe(path, WangRecipe), read_terrain_recipe],
    "whole-library": [read_folder_recipe],
}


def test_every_link_and_anchor_is_there():
    anchors = {page: anchors_of(page) for page in PAGES}
    broken = [
        f"{name_of(page)} links to {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors.get(target, ()))
    ]
    assert broken == []


def test_the_contents_lead_to_every_page():
    listed = {target for target, _ in links_of(ROOT / "docs/README.md")}
    assert [name_of(page) for page in PAGES if page not in listed and page.name != "README.md"] == []


def test_every_script_and_test_that_a_page_names_is_there():
    pattern = r"(?<![\w/.])(?:benchmarks|examples|scripts|tests)/[\w/.-]*\w"
    named = {(name_of(page), each) for page in PAGES for each in re.findall(pattern, page.read_text(encoding="utf-8"))}
    assert len(named) > 40
    assert sorted(each for each in named if not (ROOT / each[1]).exists()) == []


def test_every_module_and_folder_that_a_page_names_is_there():
    """A page names one by the end of its path."""
    tree = "\n".join(
        f"{path.as_posix()}{'/' * path.is_dir()}" for top in ("src", "tests") for path in (ROOT / top).rglob("*")
    )
    pattern = r"`(?!benchmarks/|examples/|scripts/)([\w/]+(?:\.py|\.wgsl|/))`"
    named = {(name_of(page), each) for page in PAGES for each in re.findall(pattern, prose_of(page))}
    assert len(named) > 200
    assert sorted(each for each in named if f"/{each[1]}\n" not in f"{tree}\n" and each[1] not in WRITTEN) == []


def test_every_command_is_understood(subtests):
    found = [(page, words) for page in PAGES for block in blocks_of(page, "sh") for words in commands_in(block.text)]
    assert len(found) > 100
    for page, words in found:
        with subtests.test(f"{name_of(page)}: polykiln {' '.join(words)}"):
            given = vars(parse_arguments(["0,0,5,0,0,0" if word == "$camera" else word for word in words]))
            if given["command"] in ("build", "demo"):
                parse_options({name: given.get(name) for name in DECLARATIONS})
            parse_declared(FLAGS[given["command"]], given)


def test_every_block_of_toml_python_or_json_is_read(tmp_path, subtests):
    for page in PAGES:
        readers = READERS.get(page.stem, [read_scene_file])
        for number, block in enumerate(blocks_of(page, "toml")):
            with subtests.test(f"{name_of(page)}: TOML block {number + 1}"):
                path = tmp_path / f"{page.stem}-{number}.toml"
                path.write_text(block.text, encoding="utf-8")
                readers[min(number, len(readers) - 1)](path)
        for language, text in blocks_of(page, "python", "json"):
            with subtests.test(f"{name_of(page)}: {language}"):
                if language == "python":
                    compile(text, name_of(page), "exec")
                else:
                    json.loads(text if text.startswith("{") else f"{{{text}}}")


def test_no_example_escapes_these_checks_by_its_fence():
    assert [name_of(page) for page in PAGES if "```" in prose_of(page)] == []
    unmarked = [(page, block.text) for page in PAGES for block in blocks_of(page, "", "bash", "shell", "console")]
    assert [name_of(page) for page, text in unmarked if commands_in(text)] == []
