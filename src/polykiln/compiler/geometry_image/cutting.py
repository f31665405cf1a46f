"""Cuts a sheet open and relaxes it onto the square (Gu, Gortler and Hoppe 2002, "Geometry Images")."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from polykiln.compiler.geometry_image.handles import basis_of, handle_loops
from polykiln.compiler.geometry_image.outline import Opened, Outline
from polykiln.compiler.geometry_image.relaxing import Relaxer, solved
from polykiln.compiler.geometry_image.sheet import Sheet, path_to_root
from polykiln.core.arrays import Array
from polykiln.core.parallel import parallel_map

# In radii, which is how far a map that keeps angles shrinks a tube's end, as a logarithm. Every cut lengthens the
# square's outline, so only the first few extremities get one, and those that would start too small for float64.
_WORTH_CUTTING, _MUST_BE_CUT = 1.5, 10.0
_USUAL_CUTS, _MOST_CUTS = 4, 48
_TURNS_TRIED, _TURNS_RELAXED = 6, 2
_MOST_STEPS = 60


@dataclass(frozen=True)
class Square:
    disk: Sheet
    places: Array  # of its vertices, as complex numbers from 0 to 1 + i
    outline: Outline
    stretch: float


def onto_square(sheet: Sheet, cells: int) -> Square | None:
    """None if the outline of a grid of so many cells a side has no room for the cuts that the sheet needs."""
    fitting = ((opened, list(opened.outlines(cells, _TURNS_TRIED))) for opened in _openings(sheet))
    opened, outlines = next((each for each in fitting if each[1]), (None, []))
    if opened is None:
        return None

    def square(outline: Outline, start: Array | None) -> Square:
        relaxer = Relaxer(opened.disk, outline.rim)
        places = relaxer.evened() if start is None else relaxer.relaxed(start, _MOST_STEPS)
        return Square(opened.disk, places, outline, relaxer.stretch(places))

    rough = sorted(parallel_map(lambda outline: square(outline, None), outlines), key=lambda each: each.stretch)
    relaxed = parallel_map(lambda each: square(each.outline, each.places), rough[:_TURNS_RELAXED])
    best = min(relaxed, key=lambda each: each.stretch)
    return best if np.isfinite(best.stretch) else None


def _openings(sheet: Sheet) -> Iterator[Opened]:
    """With every cut that is wanted, and then with one fewer each time."""
    cuts = [_opening_cut(sheet)]
    while len(cuts) <= _MOST_CUTS:
        on_cut = np.unique(sheet.tails[cuts[-1] | (sheet.twins < 0)])
        reaches = _reaches(sheet, on_cut)
        if reaches.max() < (_WORTH_CUTTING if len(cuts) <= _USUAL_CUTS else _MUST_BE_CUT):
            break
        path = path_to_root(sheet.shortest_paths(on_cut)[1], int(reaches.argmax()))
        cuts.append(cuts[-1] | sheet.along(path[:-1], path[1:]))
    return (Opened(sheet, is_cut) for is_cut in reversed(cuts))


def _opening_cut(sheet: Sheet) -> Array:
    """Half-edges that open every handle and join all borders; or else run from one end of the sheet to the other."""
    if sheet.borders:
        roots = sheet.tails[sheet.twins < 0]
    elif sheet.genus:
        roots = handle_loops(sheet)[0][1][:1]
    else:
        end = sheet.shortest_paths(np.zeros(1, np.int32))[0].argmax()
        distances, parents = sheet.shortest_paths(np.array([end]))
        path = path_to_root(parents, int(distances.argmax()))
        return sheet.along(path[:-1], path[1:])
    basis = basis_of(sheet, roots)
    tails, heads = sheet.tails[basis.closing], sheet.heads[basis.closing]
    paths = [path_to_root(basis.parents, end) for end in np.r_[tails, heads].tolist()]
    return sheet.along(
        np.concatenate([tails, *(path[:-1] for path in paths)]), np.concatenate([heads, *(path[1:] for path in paths)])
    )


def _reaches(sheet: Sheet, on_cut: Array) -> Array:
    """The logarithm of the scale that flattens the sheet and keeps the cut's lengths (Ben-Chen et al. 2008)."""
    count, facing = len(sheet.positions), sheet.soft_lengths.reshape(-1, 3)
    left, right = np.roll(facing, -1, axis=1), np.roll(facing, -2, axis=1)
    angles = np.arccos((left**2 + right**2 - facing**2) / (2 * left * right)).reshape(-1)
    curvatures = 2 * np.pi - np.bincount(np.roll(sheet.faces, -2, axis=1).reshape(-1), angles)
    halves = sparse.csr_array((0.5 / np.tan(angles), (sheet.tails, sheet.heads)), shape=(count, count))
    weights, inner, reaches = halves + halves.T, np.setdiff1d(np.arange(count), on_cut), np.zeros(count)
    laplacian = sparse.csr_array(sparse.diags_array(weights.sum(axis=1)) - weights)
    reaches[inner] = solved(laplacian[inner][:, inner], curvatures[inner])
    return reaches
