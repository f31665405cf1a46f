"""An oriented manifold of a few thousand faces, and the surgery that is done on it."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from polykiln.core.arrays import Array
from polykiln.core.mesh import Mesh
from polykiln.geometry.topology import turned, twin_edges
from polykiln.geometry.union_find import lowest_connected

# Of the mean edge: added to every length, as if in another dimension, so that no face is without area.
_SOFTENING = 0.1


@dataclass(frozen=True)
class Sheet:
    """Half-edge `3 * face + k` runs from corner k to the next."""

    positions: Array  # float64
    faces: Array  # int32

    @property
    def tails(self) -> Array:
        return self.faces.reshape(-1)

    @functools.cached_property
    def heads(self) -> Array:
        return np.roll(self.faces, -1, axis=1).reshape(-1)

    @functools.cached_property
    def twins(self) -> Array:
        """Negative unless exactly one other half-edge runs back along the edge."""
        twins = twin_edges(self.faces, len(self.positions))
        return np.where((twins >= 0) & (self.tails[twins] == self.heads), twins, -1)

    @functools.cached_property
    def edges(self) -> Array:
        """One half-edge of each edge."""
        return np.flatnonzero(self.twins < np.arange(len(self.twins)))

    @functools.cached_property
    def lengths(self) -> Array:
        return np.asarray(np.linalg.norm(self.positions[self.heads] - self.positions[self.tails], axis=1))

    @functools.cached_property
    def soft_lengths(self) -> Array:
        return np.asarray(np.hypot(self.lengths, _SOFTENING * self.lengths.mean()))

    @functools.cached_property
    def area_normals(self) -> Array:
        a, b, c = self.positions[self.faces.T]
        return np.asarray(np.cross(b - a, c - a) / 2)

    @functools.cached_property
    def areas(self) -> Array:
        return np.asarray(np.linalg.norm(self.area_normals, axis=1))

    @functools.cached_property
    def graph(self) -> sparse.csr_array:
        tails, heads = self.tails[self.edges], self.heads[self.edges]
        lengths, shape = np.tile(self.soft_lengths[self.edges], 2), (len(self.positions),) * 2
        return sparse.csr_array((lengths, (np.r_[tails, heads], np.r_[heads, tails])), shape=shape)

    @functools.cached_property
    def borders(self) -> list[Array]:
        """Each loop's half-edges in order, with the surface on their left."""
        open_edges = np.flatnonzero(self.twins < 0)
        leaving = dict(zip(self.tails[open_edges].tolist(), open_edges.tolist(), strict=True))
        loops = []
        while leaving:
            loop = [leaving.popitem()[1]]
            while (following := leaving.pop(int(self.heads[loop[-1]]), None)) is not None:
                loop.append(following)
            loops.append(np.array(loop))
        return loops

    @property
    def genus(self) -> int:
        """Of a connected sheet."""
        return (2 - len(self.borders) - len(self.positions) + len(self.edges) - len(self.faces)) // 2

    def mesh(self) -> Mesh:
        return Mesh(positions=self.positions.astype(np.float32), faces=self.faces)

    def along(self, tails: Array, heads: Array) -> Array:
        """Marks the half-edges between these pairs of vertices, in both directions."""
        count = np.int64(len(self.positions))
        return np.isin(self.tails * count + self.heads, np.r_[tails * count + heads, heads * count + tails])

    def shortest_paths(self, roots: Array) -> tuple[Array, Array]:
        """Each vertex's distance from the nearest root, and the next vertex on the way there; negative at a root."""
        distances, parents, _ = csgraph.dijkstra(self.graph, indices=roots, return_predecessors=True, min_only=True)
        return distances, parents

    def cut_along(self, is_cut: Array) -> "Sheet":
        """Each fan of faces between the cuts gets a vertex of its own. Half-edges keep their numbers."""
        joined = np.flatnonzero((self.twins >= 0) & ~is_cut)
        twins = self.twins[joined]
        links = np.column_stack([joined, turned(twins)]).astype(np.int32)
        firsts, fans = np.unique(lowest_connected(links, len(self.tails)), return_inverse=True)
        return Sheet(self.positions[self.tails[firsts]], fans.reshape(-1, 3).astype(np.int32))

    def only(self, faces: Array) -> "Sheet":
        """These faces, as a manifold."""
        kept = Sheet(self.positions, np.ascontiguousarray(self.faces[faces]))
        return kept.cut_along(np.zeros(kept.faces.size, np.bool_))

    def largest_piece(self, weights: Array | None = None) -> "Sheet":
        pieces = lowest_connected(self.faces, len(self.positions))[self.faces[:, 0]]
        return self.only(pieces == np.bincount(pieces, self.areas if weights is None else weights).argmax())

    def spanned_area(self, loop: Array) -> float:
        """Of the fan that would fill it."""
        rim = self.positions[self.tails[loop]]
        rim = rim - rim.mean(axis=0)
        return float(np.linalg.norm(np.cross(rim, np.roll(rim, -1, axis=0)), axis=1).sum() / 2)

    def filled(self, loops: list[Array]) -> "Sheet":
        middles = [self.positions[self.tails[loop]].mean(axis=0) for loop in loops]
        fans = [
            np.column_stack([self.heads[loop], self.tails[loop], np.full(len(loop), middle)])
            for middle, loop in enumerate(loops, len(self.positions))
        ]
        return Sheet(np.vstack([self.positions, *middles]), np.vstack([self.faces, *fans]).astype(np.int32))

    def split(self, edges: Array, shares: Array | float = 0.5) -> "Sheet":
        """With a new vertex this far along each of these half-edges, which are of different edges."""
        starts, ends = self.positions[self.tails[edges]], self.positions[self.heads[edges]]
        added = np.full(len(self.tails) + 1, -1, np.int32)  # the last is the twin of every border
        added[edges] = added[self.twins[edges]] = len(self.positions) + np.arange(len(edges))
        positions = np.vstack([self.positions, starts + np.reshape(shares, (-1, 1)) * (ends - starts)])
        faces, middles = self.faces, added[:-1].reshape(-1, 3)
        while (chosen := (middles >= 0).any(axis=1)).any():
            # A face's longest edge goes first, which keeps it from growing thin.
            corners, waiting = faces[chosen], middles[chosen]
            lengths = np.linalg.norm(positions[corners] - positions[np.roll(corners, -1, axis=1)], axis=2)
            order = (np.where(waiting >= 0, lengths, -1).argmax(axis=1)[:, None] + np.arange(3)) % 3
            (a, b, c), (ab, bc, ca) = (np.take_along_axis(each, order, axis=1).T for each in (corners, waiting))
            none = np.full_like(a, -1)
            faces = np.vstack([faces[~chosen], np.c_[a, ab, c], np.c_[ab, b, c]])
            middles = np.vstack([middles[~chosen], np.c_[none, none, ca], np.c_[none, bc, none]])
        return Sheet(positions, faces)

    def refined(self, longest: float, *, most_faces: int) -> "Sheet":
        """Stops once it is past `most_faces`, since a sliver splits into ever more slivers."""
        sheet = self
        while (lengths := sheet.lengths[sheet.edges]).max() > longest and len(sheet.faces) < most_faces:
            sheet = sheet.split(sheet.edges[lengths > max(longest, 0.7 * lengths.max())])
        return sheet

    def without_chords(self) -> "Sheet":
        """An inner edge between two points of the border could be flattened onto that border."""
        on_border = np.zeros(len(self.positions), np.bool_)
        on_border[self.tails[self.twins < 0]] = True
        is_chord = on_border[self.tails] & on_border[self.heads] & (self.twins >= 0)
        return self.split(self.edges[is_chord[self.edges]])


def sheet_of(mesh: Mesh) -> Sheet:
    """Parted wherever more than two faces meet, or two that disagree about their front."""
    return Sheet(mesh.positions.astype(np.float64), mesh.faces).only((mesh.faces != np.roll(mesh.faces, 1, 1)).all(1))


def path_to_root(parents: Array, vertex: int) -> Array:
    path = [vertex]
    while parents[path[-1]] >= 0:
        path.append(int(parents[path[-1]]))
    return np.array(path)
