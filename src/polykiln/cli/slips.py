"""What to say of a command or a flag that does not exist."""

from argparse import ArgumentParser
from collections.abc import Mapping

from polykiln.pipeline.values import did_you_mean

# What other tools call things, where the spelling would suggest nothing, or the wrong flag.
_OTHER_WORDS = {
    "--triangles": ("--tris", "--faces", "--polys", "--polycount", "--ratio"),
    "--texture-size": ("--size", "--resolution", "--res"),
    "--size": ("--resolution", "--res", "--width", "--height"),
    "--output": ("--out", "--out-dir", "--outdir"),
    "--outputs": ("--format", "--preset", "--engine"),
    "--level": ("--lod",),
}


def no_such_command(word: str, commands: Mapping[str, ArgumentParser]) -> str:
    hint = "" if word == "help" else did_you_mean(word, commands)
    if "." in word:
        hint = " To build that file, put build before it."
    return f"there is no command {word}.{hint or ' See polykiln --help.'}"


def no_such_flag(flag: str, name: str, commands: Mapping[str, ArgumentParser]) -> str:
    return f"{name} has no flag {flag}.{_way_out(flag, name, commands)}"


def _way_out(flag: str, name: str, commands: Mapping[str, ArgumentParser]) -> str:
    own = _flags_of(commands[name])
    if name == "convert" and flag in ("-o", "--output"):
        return " Name the new file after the source: polykiln convert SOURCE OUT."
    if name == "bake" and flag in ("--cage", "--ray-distance", "--max-ray-distance", "--extrusion"):
        return " It needs none: it fits each ray to the two surfaces."
    if name == "bake" and flag in ("--preset", "--engine"):
        return " For Unreal or another DirectX program, use --green down."
    for meant, others in _OTHER_WORDS.items():
        if flag in others and meant in own:
            return f" Did you mean {meant}?"
    takers = [other for other, parser in commands.items() if flag in _flags_of(parser) and other != "demo"]
    hint = f" It is for {_in_words(takers)}." if takers else did_you_mean(flag, own)
    return hint if hint and not takers else f"{hint} See polykiln {name} --help."


def _in_words(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _flags_of(parser: ArgumentParser) -> list[str]:
    return [flag for action in parser._actions for flag in action.option_strings]
