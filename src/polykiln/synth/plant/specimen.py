"""One plant of a species, which can be meshed at any budget."""

import dataclasses

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.geometry.sampling import unit_rows
from polykiln.synth.plant.crown import Crown
from polykiln.synth.plant.grammar import Grammar, Leaf, Spray, Stem
from polykiln.synth.plant.growth import Parts, grow
from polykiln.synth.plant.leaves import blade_sheets, spray_sheets
from polykiln.synth.plant.outline import outline_of
from polykiln.synth.plant.painting import Picture, paint_spray
from polykiln.synth.plant.sheets import Sheets, both_sides
from polykiln.synth.plant.tubes import tube_sheets

# Materials. One for each picture follows.
BARK, BLADES, FIRST_PICTURE = range(3)
_PICTURE_SIDE = 512
_STEMS_SHARE, _MOST_BLADE_TRIANGLES = 0.22, 8
_MOST_CORNERS, _FEWEST_CORNERS = 6, 4
_BLADES_LEAN = np.array([0, 2.0, 0])
# Colour is scaled by this where no sky is seen, and not at all from this much. A renderer's shadows do the rest.
_DARKEST, _FULL_LIGHT = 0.25, 0.78


class Specimen:
    def __init__(self, grammar: Grammar, seed: int) -> None:
        self.grammar, self.seed = grammar, seed
        grown = grow(grammar, grammar.start, np.random.default_rng([seed, 0]))
        self._stems = [parts for parts in grown if parts.radii.any()]
        self._foliage = [parts for parts in grown if not isinstance(parts.rule, Stem)]
        if not self._stems and not self._foliage:
            raise PolykilnError("nothing grows that can be seen. Give a stem a radius, or let it grow leaves.")
        shown = dict.fromkeys(parts.rule.shows for parts in grown if isinstance(parts.rule, Spray))
        self.pictures = {name: _picture(grammar, name, seed) for name in shown}
        self._outlines = {
            (name, corners): outline_of(picture.pixels[:, :, 3] > 127, corners)
            for name, picture in self.pictures.items()
            for corners in range(_FEWEST_CORNERS, _MOST_CORNERS + 1)
        }
        self.crown = self._crown()
        self._ranks = self._ranked(np.random.default_rng([seed, 2]))

    def sheets(self, triangles: int, growth: float = 1.0) -> list[Sheets]:
        """Foliage that does not fit is left out, and the rest enlarged (Cook et al. 2007), `growth` times the usual."""
        room = triangles - round(_STEMS_SHARE * triangles) * bool(self._stems)
        count = sum(map(len, self._foliage))
        each = room / (2 * max(count, 1))
        corners = min(max(round(each) + 2, _FEWEST_CORNERS), _MOST_CORNERS)
        blade = min(max(int(each), 1), _MOST_BLADE_TRIANGLES)
        cost = 2 * (max(corners - 2, blade * self._has_blades) if self.pictures else blade)
        kept = min(room // cost, count)
        sheets = []
        for parts, ranks in zip(self._foliage, self._ranks, strict=True):
            if (ranks < kept).any():
                enlarged = growth * (count / kept) ** (0.3 if isinstance(parts.rule, Spray) else 0.8)
                some = _taken(parts, ranks < kept)
                flat = self._flat(some, corners, blade, enlarged)
                sheets += both_sides(self._shaded(flat), self._outward(flat, some))
        return self.tubes(triangles - sum(len(each.positions) * len(each.faces) for each in sheets)) + sheets

    def tubes(self, triangles: int) -> list[Sheets]:
        return list(map(self._shaded, tube_sheets(self._stems, triangles, BARK)))

    @property
    def _has_blades(self) -> bool:
        return any(isinstance(parts.rule, Leaf) for parts in self._foliage)

    def _flat(self, parts: Parts, corners: int, blade_triangles: int, growth: float) -> Sheets:
        if isinstance(rule := parts.rule, Leaf):
            return blade_sheets(parts, rule, blade_triangles, BLADES, growth)
        assert isinstance(rule, Spray)
        picture, uvs = self.pictures[rule.shows], self._outlines[rule.shows, corners]
        places = picture.low + picture.size * (uvs * [1, -1] + [0, 1])
        return spray_sheets(parts, rule, uvs, places, FIRST_PICTURE + list(self.pictures).index(rule.shows), growth)

    def _outward(self, sheets: Sheets, parts: Parts) -> Array:
        """Blades lean further up, so that grass is lit like the ground that it stands on."""
        if sheets.material != BLADES:
            return self.crown.outward_at(sheets.positions)
        return unit_rows(self.crown.outward_at(parts.points.mean(axis=1, keepdims=True)) + _BLADES_LEAN)

    def _shaded(self, sheets: Sheets) -> Sheets:
        shades = np.interp(self.crown.light_at(sheets.positions), [0, _FULL_LIGHT], [_DARKEST, 1])
        return sheets._replace(colors=sheets.colors * shades[:, :, None])

    def _crown(self) -> Crown:
        points = [parts.points[:, -1] for parts in self._stems]
        areas = [np.zeros(len(parts)) for parts in self._stems]
        for parts in self._foliage:
            flat = self._flat(parts, _MOST_CORNERS, 4, 1.0)
            corners = flat.positions[:, flat.faces].reshape(-1, 3, 3)
            area = np.linalg.norm(np.cross(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1)), axis=1) / 2
            if isinstance(parts.rule, Spray):
                picture = self.pictures[parts.rule.shows]
                leaves = (picture.pixels[:, :, 3] > 127).mean() * picture.size.prod() * (parts.lengths**2).sum()
                area *= leaves / area.sum()
            points.append(corners.mean(axis=1))
            areas.append(area)
        return Crown(np.concatenate(points), np.concatenate(areas))

    def _ranked(self, random: np.random.Generator) -> list[Array]:
        """The order in which foliage is kept: what is large and in the open first, but some of everything."""
        scores = [
            self.crown.light_at(parts.points[:, -1]) * parts.lengths * (0.3 + _evenly(len(parts), random.random()))
            for parts in self._foliage
        ]
        ranks = np.argsort(np.argsort(-np.concatenate([np.zeros(0), *scores]), kind="stable"))
        return np.split(ranks, np.cumsum(list(map(len, scores)), dtype=np.intp))[:-1]


def _evenly(count: int, first: float) -> Array:
    """Neighbours on a stem get values far apart."""
    return np.asarray((first + np.arange(count) * (np.sqrt(2) - 1)) % 1)


def _picture(grammar: Grammar, start: str, seed: int) -> Picture:
    grown = grow(grammar, start, np.random.default_rng([seed, 1]), is_flat=True)
    if any(parts.radii.any() or isinstance(parts.rule, Leaf) for parts in grown):
        picture = paint_spray(grown, _PICTURE_SIDE)
        if picture.pixels[:, :, 3].max() > 127:
            return picture
    raise PolykilnError(f"a spray shows {start}, which is too thin to be seen. Widen it, or let it grow leaves.")


def _taken(parts: Parts, chosen: Array) -> Parts:
    names = ("points", "tangents", "sides", "radii", "lengths", "draws")
    return dataclasses.replace(parts, **{name: getattr(parts, name)[chosen] for name in names})
