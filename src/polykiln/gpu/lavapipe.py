"""How uniforms are declared for lavapipe. The rest of a program is what any GPU gets.

Under any branch, lavapipe reads a uniform a lane at a time, with new code at each mention. At the top of an entry
point one plain load serves all lanes, so a compute program copies its uniforms there, and reads the copies.
"""

import re
from collections.abc import Sequence

_UNIFORM = re.compile(r"^var<uniform> (\w+): ([^;]+);", re.MULTILINE)
_ENTRY_POINT = re.compile(r"^[^/\n]*@compute[^{]*{", re.MULTILINE)
_BEFORE_FUNCTION = re.compile(r"(?=\bfn )")
_NUMBERS = re.compile(r"(vec|mat)\d\w*|[fiu]32")
# Mesa 22's lavapipe corrupts its own memory when a large shader branches on any uniform buffer after so many.
_SOUND_UNIFORMS = 3
# Of the buffer behind a copy.
STORED = "stored_"


def for_lavapipe(text: str, *, draws: bool) -> str:
    """It keeps an unused twin of each uniform, so that a type that no GPU would take as one is refused here too."""
    twins = (
        f"\n@group(1) @binding({number}) var<uniform> unused_{name}: {kind};"
        for number, (name, kind) in enumerate(_UNIFORM.findall(text))
    )
    return _with_few_uniforms(text if draws else _with_copies(text)) + "".join(twins)


def _with_copies(text: str) -> str:
    """What is copied is bound as storage, or lavapipe would try to compile the program again for its values."""
    copying = ""
    for name, kind in _UNIFORM.findall(text):
        fields = _fields_of(text, kind)
        numbers = {field: each for field, each in fields.items() if _NUMBERS.fullmatch(each)}
        if _NUMBERS.fullmatch(kind) or (fields and numbers == fields):
            copy = f"var<private> {name}: {kind};"
            copying += f"{name} = {STORED}{name};"
        elif numbers:  # Arrays stay where they are, since a copy that is indexed is no quicker.
            declared = ", ".join(f"{field}: {each}" for field, each in numbers.items())
            copy = f"struct Copy_{name} {{ {declared} }} var<private> {name}: Copy_{name};"
            copying += "".join(f"{name}.{field} = {STORED}{name}.{field};" for field in numbers)
            text = _read_in_place(text, name, [field for field in fields if field not in numbers])
        else:
            continue
        text = text.replace(f"var<uniform> {name}: {kind};", f"var<storage, read> {STORED}{name}: {kind}; {copy}")
    return _ENTRY_POINT.sub(r"\g<0> copy_uniforms();", text) + f"\nfn copy_uniforms() {{ {copying} }}"


def _read_in_place(text: str, name: str, fields: Sequence[str]) -> str:
    """A function that gives the name to something of its own is left alone."""
    mention = re.compile(rf"(?<![.\w]){name}\.(?=({'|'.join(fields)})\b)")
    hiding = re.compile(rf"\b(let|var) {name}\b|^fn [^{{]*\b{name}:")
    parts = _BEFORE_FUNCTION.split(text)
    return "".join(part if hiding.search(part) else mention.sub(f"{STORED}{name}.", part) for part in parts)


def _fields_of(text: str, kind: str) -> dict[str, str]:
    """Their types, or how those begin, in a struct on one line as `Struct` declares it."""
    found = re.search(rf"^struct {re.escape(kind)} {{ (.*) }}$", text, re.MULTILINE)
    return dict(re.findall(r"(\w+): (\w+)", found[1])) if found else {}


def _with_few_uniforms(text: str) -> str:
    """Those that are named least often become storage buffers, for which a software device has room to spare."""
    uniforms = [name for name, _ in _UNIFORM.findall(text)]
    for name in sorted(uniforms, key=lambda name: -text.count(f"{name}."))[_SOUND_UNIFORMS:]:
        text = text.replace(f"var<uniform> {name}:", f"var<storage, read> {name}:")
    return text
