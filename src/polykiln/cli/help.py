"""What `--help` says above each command's flags."""

import textwrap
from argparse import HelpFormatter
from typing import NamedTuple


class Command(NamedTuple):
    summary: str
    usage: str
    examples: tuple[str, ...]  # the words after the command's name
    note: str = ""


COMMAND_HELP = {
    "build": Command(
        "Turn high-poly sources into engine-ready assets.",
        "SOURCE... -o DIR",
        (
            "statue.ply -o out --triangles 20000 --report",
            "scan.obj -o site --preset web --max-bytes 1MB",
            "parts/*.fbx -o out --combine --merge --preset godot",
            "sculpt.ply -o out --rig blockout.fbx",
        ),
        "Each flag is also a recipe's key. A recipe that names its output needs no -o.",
    ),
    "bake": Command(
        "Bake a high poly's maps onto your own low poly and UVs.",
        "HIGH LOW -o DIR",
        ("high.fbx low.fbx -o out", "high.ply low.obj -o out --maps normal,occlusion,curvature --green down"),
    ),
    "demo": Command(
        "Build a sculpt that comes with polykiln; needs no file.",
        "[-o DIR]",
        ("-o owl --triangles 2000", "--world -o coast"),
        "Without --world, it also takes every flag of build: see polykiln build --help.",
    ),
    "convert": Command(
        "Change a model's format, with no cleaning or reduction.",
        "SOURCE OUT",
        ("part.stl part.glb --up z --unit mm", "cage.obj smooth.ply --subdivide 3 --limit"),
    ),
    "compare": Command(
        "Measure the difference between two models.", "A B", ("statue.ply out/statue.glb --report difference.html",)
    ),
    "doctor": Command(
        "Find an asset's faults, their causes and their fixes.",
        "FILE",
        ("theirs.glb", "theirs.glb --source sculpt.ply --report faults.html"),
        "It exits with 1 if it finds any.",
    ),
    "terrain": Command(
        "Turn an elevation file into a world, meshes and engines' maps.",
        "[DEM] -o DIR",
        (
            "valley.tif -o out",
            "valley.tif -o out --outputs tiles --max-error 2",
            "heights.png -o out --cell-size 30 --height-scale 0.1",
            "--generate 1025 -o out",
        ),
    ),
    "render": Command(
        "Draw a model or a scene.toml to pictures or a video.",
        "FILE -o OUT",
        ("out/statue.glb -o statue.png --orbit 90,10", "out/hero.glb -o walk.mp4 --clip 0"),
    ),
    "view": Command(
        "Show a model or a scene.toml in a window, live as it is saved.", "FILE", ("out/statue.glb --mode wireframe",)
    ),
    "synth": Command(
        "Make a plant, a sky, an ocean, smoke or a texture from a seed.",
        "KIND [INPUT] -o DIR",
        ("plant birch -o out --seed 7", "noise rust -o out", "wang photo.jpg -o out"),
    ),
    "schema": Command("Print the JSON Schema of recipes.", "", ()),
}

OVERVIEW = """\
Compile high-poly sources into engine-ready assets.

To begin:
  polykiln demo
  polykiln build statue.ply -o out
  polykiln COMMAND --help"""

EXIT_CODES = "Exit codes: 0 done, 1 findings or a failed asset, 2 bad input or usage."


class Formatter(HelpFormatter):
    """Wraps line by line, so that examples and lists keep their shape."""

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        fill = super()._fill_text
        return "\n".join(line if line.startswith(" ") else fill(line, width, indent) for line in text.splitlines())

    def _split_lines(self, text: str, width: int) -> list[str]:
        """A name such as bent-normal stays whole, so that it can be copied."""
        return [piece for line in text.splitlines() for piece in textwrap.wrap(line, width, break_on_hyphens=False)]


def description_of(name: str) -> str:
    command = COMMAND_HELP[name]
    examples = [f"  polykiln {name} {words}" for words in command.examples]
    return "\n".join([f"{command.summary} {command.note}", *["", "examples:"] * bool(examples), *examples])


def usage_of(name: str) -> str:
    """argparse's own would list every flag, in a screenful that the list below repeats."""
    return " ".join(filter(None, ["polykiln", name, COMMAND_HELP[name].usage, "[options]"]))
