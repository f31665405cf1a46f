"""The lines of an OBJ that are neither vertices nor faces: mostly states that last until the next of their kind."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from polykiln.core.arrays import I32_1D, U8_2D
from polykiln.formats.checks import damaged, quoted
from polykiln.formats.obj.chunks import Chunk
from polykiln.formats.text import decode

_FREE_FORM = ("curv", "curv2", "surf", "cstype", "deg", "parm", "vp", "trim", "hole", "scrv", "sp", "end", "bmat")
# Hints to renderers, which do not change the polygons.
_HINTS = ("mg", "lod", "bevel", "c_interp", "d_interp", "shadow_obj", "trace_obj", "usemap", "maplib", "step")
_MOST_UNKNOWN_SHOWN = 3


@dataclass
class State:
    """One kind of statement. Names are numbered as faces first use them, and "" holds before the first."""

    changes: dict[int, str] = field(default_factory=lambda: {0: ""})  # by the first face that each applies to

    def per_face(self, face_count: int) -> tuple[list[str], I32_1D]:
        changes = {face: name for face, name in self.changes.items() if face < face_count}
        numbers = {name: number for number, name in enumerate(dict.fromkeys(changes.values()))}
        if len(numbers) == 1:
            return list(numbers), np.zeros(face_count, np.int32)
        ids = np.array([numbers[name] for name in changes.values()], np.int32)
        return list(numbers), np.repeat(ids, np.diff([*changes, face_count]))


class Statements:
    def __init__(self, chunks: Sequence[Chunk], warnings: list[str]) -> None:
        self.objects, self.groups, self.materials, self.smoothing = State(), State(), State(), State()
        self.libraries: dict[str, None] = {}
        self.tags: list[str] = []
        self._polypaint: list[str] = []
        states = {"o": self.objects, "g": self.groups, "usemtl": self.materials, "s": self.smoothing}
        others: dict[str, None] = {}
        first_face = 0
        for chunk in chunks:
            for faces_before, line in chunk.statements:
                keyword, rest = split_statement(line)
                if keyword in states:
                    states[keyword].changes[first_face + faces_before] = rest
                elif keyword == "mtllib":
                    self.libraries[rest] = None
                elif keyword == "t":
                    self.tags.append(rest)
                elif keyword == "#mrgb":
                    self._polypaint.append(rest)
                elif not keyword.startswith("#") and keyword not in (*_HINTS, ""):
                    others[keyword] = None
            first_face += len(chunk.face_sizes)
        if others.keys() & {"l", "p"}:
            warnings.append("Points and lines were left out.")
        if others.keys() & _FREE_FORM:
            warnings.append("Free-form curves and surfaces were left out. Export them as polygons.")
        self.has_surfaces = "surf" in others
        if unknown := [keyword for keyword in others if keyword not in (*_FREE_FORM, "l", "p")]:
            warnings.append(f"Unknown lines were skipped: {', '.join(map(quoted, unknown[:_MOST_UNKNOWN_SHOWN]))}.")

    def polypaint(self) -> U8_2D:
        """ZBrush's mask, red, green and blue for each vertex."""
        try:
            return np.frombuffer(bytes.fromhex("".join(self._polypaint)), np.uint8).reshape(-1, 4)
        except ValueError:
            raise damaged("its #MRGB polypaint is not eight hexadecimal digits a vertex") from None


def split_statement(line: bytes) -> tuple[str, str]:
    """The keyword in lower case, and the rest with each run of tabs as a space."""
    keyword, rest, *_ = *re.sub(r"\\[\r\n]+|\t+", " ", decode(line)).split(maxsplit=1), "", ""
    return keyword.lower(), rest.strip()
