"""The id map's colours. Each follows from a name, so a mask survives when other parts come, go or move."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import I32_1D, I64_1D, U8_2D, Array
from polykiln.core.mesh import Mesh

# Levels of each channel. At 16, any two colours differ by 17 steps, which a colour picker's tolerance tells apart.
_LEVELS = (16, 52, 256)


@dataclass(frozen=True)
class IdNames:
    """A face's name joins its group's and its material's. Faces of one name get one colour."""

    groups: Sequence[str]
    materials: Sequence[str]

    @classmethod
    def by_number(cls, mesh: Mesh) -> "IdNames":
        def numbered(ids: Array) -> list[str]:
            return list(map(str, range(max(ids.max(), 0) + 1)))

        return cls([f"group {each}" for each in numbered(_groups_of(mesh))], numbered(mesh.material_ids))


class IdPalette:
    def __init__(self, mesh: Mesh, names: IdNames) -> None:
        self._mesh = mesh
        self._pairs = np.unique(self._pairs_of(slice(None)))
        labels = [
            "/".join(dict.fromkeys(filter(None, (names.groups[pair >> 32], names.materials[pair & 0xFFFFFFFF]))))
            for pair in self._pairs.tolist()
        ]
        colors = colors_for(labels)
        self.legend = {name: f"#{bytes(color).hex()}" for name, color in colors.items()}
        self._colors = np.array([colors[label] for label in labels], np.uint8)

    def colors_of(self, faces: I32_1D) -> U8_2D:
        colors: U8_2D = self._colors[np.searchsorted(self._pairs, self._pairs_of(faces))]
        return colors

    def _pairs_of(self, faces: Array | slice) -> I64_1D:
        groups, materials = _groups_of(self._mesh)[faces], self._mesh.material_ids[faces]
        return np.asarray(groups.astype(np.int64) << 32 | np.maximum(materials, 0))


def _groups_of(mesh: Mesh) -> I32_1D:
    return np.broadcast_to(np.int32(0), len(mesh.faces)) if mesh.group_ids is None else mesh.group_ids


def colors_for(names: Iterable[str]) -> dict[str, tuple[int, int, int]]:
    """All different, and none grey. Of two names that would share a colour, the later in the alphabet moves."""
    ordered = sorted(set(names))
    levels = next((count for count in _LEVELS if 2 * len(ordered) < count**3), _LEVELS[-1])
    colors: dict[tuple[int, int, int], str] = {}
    for name in ordered:
        digest = name.encode(errors="surrogatepass")
        while True:
            digest = hashlib.sha256(digest).digest()
            red, green, blue = (byte % levels * (255 // (levels - 1)) for byte in digest[:3])
            if max(red, green, blue) - min(red, green, blue) > 32 and (red, green, blue) not in colors:
                break
        colors[red, green, blue] = name
    return {name: color for color, name in colors.items()}
