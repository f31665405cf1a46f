"""All that is public, as lines of text. `python tests/frozen/surface.py` adds the new ones to `surface.txt`."""

import dataclasses
import inspect
import json
import re
import tempfile
import tomllib
from importlib.resources import files
from pathlib import Path

from frozen_jobs import FROZEN, JOBS, run_jobs

import polykiln
from polykiln.cli.arguments import make_parsers
from polykiln.pipeline.fields import keys as field_keys
from polykiln.pipeline.options import Options
from polykiln.pipeline.options.declaration import recipe_key
from polykiln.pipeline.plant import parsing as plant_keys
from polykiln.pipeline.plant.stock import SPECIES
from polykiln.pipeline.rebake.options import BAKE_DECLARATIONS
from polykiln.pipeline.synth.flow.recipe import FlowRecipe
from polykiln.pipeline.synth.noise.presets import PRESETS as NOISES
from polykiln.pipeline.synth.noise.table import NoiseRecipe
from polykiln.pipeline.synth.ocean.recipe import OceanRecipe
from polykiln.pipeline.synth.sky.run import SkyRecipe
from polykiln.pipeline.synth.smoke.run import SmokeRecipe
from polykiln.pipeline.synth.wang.table import WangRecipe
from polykiln.pipeline.terrain.tables import TerrainRecipe
from polykiln.pipeline.viewing.description import Description
from polykiln.pipeline.viewing.options import ViewingOptions
from polykiln.synth.plant.grammar import Grammar, Shoot
from polykiln.synth.sdf import edits

LISTED = FROZEN / "surface.txt"
_TABLES = {
    "build": Options,
    "render": ViewingOptions,
    "scene": Description,
    "terrain": TerrainRecipe,
    "flow": FlowRecipe,
    "noise": NoiseRecipe,
    "ocean": OceanRecipe,
    "sky": SkyRecipe,
    "smoke": SmokeRecipe,
    "wang": WangRecipe,
}
# Their keys are names from the input, or stages and passes, which are not public.
_KEYED_BY_NAME = {"files", "earlier_files", "seconds", "id_colors", "gpu_ms", "gpu_bytes"}


def python_lines():
    for name in polykiln.__all__:
        yield f"python {name}"
        if inspect.isfunction(function := getattr(polykiln, name)):
            yield from _signature_lines(name, function)
            returned = inspect.signature(function).return_annotation
            for own, member in vars(returned).items() if name.startswith("open_") else ():
                if not own.startswith("_"):
                    yield from _signature_lines(f"{name}().{own}", getattr(member, "fget", member))
    yield from (f"python PolykilnError is {each.__name__}" for each in polykiln.PolykilnError.__mro__[1:-2])


def _signature_lines(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = place if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.description
        yield f"python {name} {where}: {each.name}" + ("" if each.default is each.empty else f" = {each.default!r}")


def command_lines():
    parser, commands = make_parsers()
    for name, command in {"": parser, **commands}.items():
        start = f"command polykiln {name}".rstrip()
        yield start
        for place, action in enumerate(command._get_positional_actions() if name else ()):
            yield f"{start} argument {place}: {action.nargs or 1}"
        for action in command._get_optional_actions():
            takes = {0: "", None: " VALUE"}.get(action.nargs, " VALUES") + " (required)" * action.required
            default = f" = {action.default}" if action.default and action.nargs != 0 else ""
            yield from (f"{start} {flag}{takes}{default}" for flag in action.option_strings)


def _choices(kind):
    """Those in its schema, and those with which it answers a word that it does not know."""
    found = {word for each in re.findall(r'"enum": (\[.*?\])', json.dumps(kind.schema)) for word in json.loads(each)}
    try:
        kind.parse("?")
    except ValueError as error:
        found |= {word for each in re.findall(r"one of ((?:[\w-]+, )+)not ", str(error)) for word in each.split(", ")}
    return found - {""}


def _key_lines(name, kind, default=None):
    """A default of None is left to the code that reads the key."""
    shown = "" if default is None else " (required)" if default is dataclasses.MISSING else f" = {json.dumps(default)}"
    yield f"key {name}{shown}"
    yield from (f"key {name} may be {word}" for word in (_choices(kind) if kind else ()))


def _table_lines(start, table, leaving_out=()):
    for each in dataclasses.fields(table):
        name, declared = f"{start}.{recipe_key(each.name)}", each.metadata
        if each.name in leaving_out:
            continue
        if inner := declared.get("table") or declared.get("tables"):
            yield f"key {name} is {'a table' if 'table' in declared else 'tables'}"
            yield from _table_lines(name, inner)
        else:
            yield from _key_lines(name, declared.get("kind") or declared["declaration"].kind, each.default)


def _keyed_lines(start, made, kinds):
    defaults = {each.name: each.default for each in dataclasses.fields(made)}
    for name, kind in kinds.items():
        yield from _key_lines(f"{start}.{name}", kind, defaults.get(name))


def key_lines():
    scene = [each.name for each in dataclasses.fields(Description)]
    for name, table in _TABLES.items():
        yield from _table_lines(name, table, scene if Description in table.__bases__ else ())
    for name, (shape, kinds) in field_keys.SHAPES.items():
        yield f"key field.edits.shape may be {name}"
        yield from _keyed_lines(f"field.edits({name})", shape, kinds)
    for name, each in BAKE_DECLARATIONS.items():
        yield from _key_lines(f"bake.{name}", each.kind, each.default)
    yield from _keyed_lines("field", edits.Field, field_keys.FIELD)
    yield from _keyed_lines("field.edits", edits.Edit, field_keys.EDIT)
    yield from _keyed_lines("field.edits.noise", edits.Noise, field_keys.NOISE)
    yield from _keyed_lines("field.edits.repeat", edits.Repeat, field_keys.REPEAT)
    yield from _keyed_lines("plant", Grammar, plant_keys.PLANT_KEYS)
    yield from _keyed_lines("plant.grows", Shoot, plant_keys.SHOOT_KEYS)
    for name, (rule, kinds) in plant_keys.RULE_TABLES.items():
        yield from _keyed_lines(f"plant.{name}", rule, kinds)


def preset_lines():
    yield from (f"preset of plant {name}" for name in SPECIES)
    yield from (f"preset of noise {name}" for name in NOISES)
    for preset in files("polykiln.pipeline.presets").iterdir():
        for key, value in tomllib.loads(preset.read_text("utf-8")).items() if preset.name.endswith(".toml") else ():
            yield f"preset of build {preset.name.removesuffix('.toml')}: {key} = {json.dumps(value)}"


def _field_lines(start, value):
    if isinstance(value, list):
        yield from (line for each in value for line in _field_lines(start, each))
    elif isinstance(value, dict):
        for key, each in value.items():
            yield f"{start}.{key}"
            yield from () if key in _KEYED_BY_NAME else _field_lines(f"{start}.{key}", each)


def output_lines(folder, printed):
    """The names of the files that the jobs wrote, and the fields of their JSON."""
    for name, result in printed.items():
        command = name if JOBS[name].startswith("synth") else JOBS[name].split()[0]
        for each in result["assets"] if name == "build" else [result]:
            yield from _field_lines(f"field {'batch' if name == 'library' else command}", _without_reports(each))
    for path in Path(folder, "out").rglob("*"):
        if path.is_file() and ".polykiln" not in path.parts:
            yield f"file {path.relative_to(Path(folder, 'out')).as_posix()}"
            if path.suffix == ".json" and not path.name.endswith((".report.json", "tileset.json")):
                owner = path.suffixes[0][1:] if path.suffixes[1:] else f"{path.parent.name} terrain"
                yield from _field_lines(f"field {owner} manifest", json.loads(path.read_bytes()))


def _without_reports(result):
    return result | {"assets": None} if "assets" in result else result


def declared_lines():
    return {*python_lines(), *command_lines(), *key_lines(), *preset_lines()}


def listed_lines():
    return set(LISTED.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = listed_lines() | declared_lines() | set(output_lines(scratch, run_jobs(scratch)))
    LISTED.write_text("".join(f"{line}\n" for line in sorted(lines)), encoding="utf-8", newline="\n")
