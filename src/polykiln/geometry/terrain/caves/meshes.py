"""A cave's mesh: the patches that are chosen, and a collar from their open border to the rim."""

from dataclasses import dataclass

import numpy as np

from polykiln.core.arrays import F32_1D, F32_2D, I32_1D, I32_2D, Array
from polykiln.core.kernels import inline, kernel
from polykiln.core.terrain import Cave, Grid
from polykiln.geometry.sampling import unit_rows
from polykiln.geometry.terrain.caves.choosing import Choice, choice_of, split_for
from polykiln.geometry.terrain.caves.volume import BORDER, ROW, ROW_WORDS, Volume, damaged, volume_of
from polykiln.geometry.vectors import Vector

# No number is as high.
_UNSEEN = 2**31 - 1
_FAILED = -1


@dataclass(frozen=True, eq=False)
class CaveMesh:
    """Its first vertices are the rim's, in the order of `Cave.rim_heights`. Their edges are its only open ones."""

    rows: Array  # of `ROW`
    triangles: I32_2D  # anticlockwise, seen from the air
    rim_count: int

    @property
    def points(self) -> I32_2D:
        """X and Z, in steps."""
        return self.rows["point"]

    @property
    def heights(self) -> F32_1D:
        return self.rows["height"]

    @property
    def normals(self) -> F32_2D:
        return unit_rows(self.rows["normal"][:, :3].astype(np.float32))

    @property
    def sky(self) -> F32_1D:
        """The share of the sky's light that arrives, which is 1 on the open ground."""
        return np.asarray((self.rows["shares"][:, 0] / np.float32(255)) ** 2)

    @property
    def wall(self) -> F32_1D:
        """0 on the ground, and 1 where rock was cut or added."""
        return np.asarray(self.rows["shares"][:, 1] / np.float32(255))

    def positions(self, grid: Grid) -> Array:
        """In metres, as float64."""
        return np.insert(self.points * grid.step_size, 1, self.heights, axis=1)


def cave_mesh(
    cave: Cave, grid: Grid, camera: Vector | None = None, error_slope: float = 0.0, rim_bits: int | None = None
) -> CaveMesh:
    """No block's error is more than `error_slope` times its distance from `camera`. With none it is the finest mesh.

    `rim_bits` is the cave's own, or `grid.cell_bits` for a rim with a vertex at each of the map's samples. The heights
    of those were stored when the cave was carved: `Surface.filled_height_at` there, so after grading, as float32.
    """
    volume = volume_of(cave, grid)
    choice = choice_of(volume.tree, split_for(volume.tree, camera, error_slope))
    return mesh_of(volume, choice, cave.rim_bits if rim_bits is None else rim_bits)


def mesh_of(volume: Volume, choice: Choice, rim_bits: int) -> CaveMesh:
    rim = volume.rims[rim_bits]
    count = choice.triangle_count + len(rim)
    vertices, triangles = np.empty((count, ROW_WORDS), np.int32), np.empty((count, 3), np.int32)
    vertex_count = assemble(volume, choice, rim, vertices, triangles, 0)
    return CaveMesh(vertices[:vertex_count].view(ROW)[:, 0].copy(), triangles, len(rim))


def assemble(volume: Volume, choice: Choice, rim: I32_2D, vertices: I32_2D, triangles: I32_2D, first: int) -> int:
    """Fills `triangles`, which has a row for each of the choice's and of the rim's, and `vertices` from `first` on.

    Returns where those end. They are never more than the triangles.
    """
    vertices = vertices[: first + len(triangles)]
    vertices[first : first + len(rim)] = rim
    numbers, borders = np.full(len(volume.vertices), _UNSEEN, np.int32), np.zeros(1, np.int32)
    end = _gather(
        choice.runs, volume.triangles, volume.vertices, numbers, first + len(rim), vertices, triangles, borders
    )
    if end != _FAILED and borders[0]:
        edges = triangles[len(triangles) - borders[0] :, :2].copy()
        collar, following = triangles[len(triangles) - len(edges) - len(rim) :], np.full(end, _UNSEEN, np.int32)
        if _stitch(edges, following, vertices, first, len(rim), collar) != _FAILED:
            return end
    raise damaged("its triangles do not form a surface")


@kernel
def _gather(
    runs: I32_2D,
    all_triangles: I32_2D,
    all_vertices: I32_2D,
    numbers: I32_1D,
    end: int,
    vertices: I32_2D,
    triangles: I32_2D,
    borders: I32_1D,
) -> int:
    """Renumbers the vertices that are used, from `end` on. The border's edges go to the last rows of `triangles`."""
    front, back, start = 0, len(triangles), end
    for run in range(len(runs)):
        for triangle in range(runs[run, 0], runs[run, 1]):
            if end + 3 > len(vertices):
                return _FAILED
            first, end = _numbered(all_triangles[np.uint32(triangle), 0], numbers, vertices, end)
            second, end = _numbered(all_triangles[np.uint32(triangle), 1], numbers, vertices, end)
            if all_triangles[np.uint32(triangle), 2] == BORDER:
                back -= 1
                triangles[back, 0], triangles[back, 1] = first, second
            else:
                third, end = _numbered(all_triangles[np.uint32(triangle), 2], numbers, vertices, end)
                row, front = np.uint32(front), front + 1
                triangles[row, 0], triangles[row, 1], triangles[row, 2] = first, second, third
    for number in range(start, end):
        vertex = np.uint32(vertices[np.uint32(number), 0])
        for word in range(ROW_WORDS):
            vertices[np.uint32(number), word] = all_vertices[vertex, word]
    borders[0] = len(triangles) - back
    return end


@inline
def _numbered(vertex: int, numbers: I32_1D, vertices: I32_2D, end: int) -> tuple[int, int]:
    """Its number, and the new end. Its row holds its old number for now. A branch here would often be mispredicted."""
    number = min(int(numbers[np.uint32(vertex)]), end)
    numbers[np.uint32(vertex)], vertices[np.uint32(end), 0] = number, vertex
    return number, end + (number == end)


@inline
def _way_round(vertices: Array, vertex: int, low: tuple[int, int], high: tuple[int, int]) -> float:
    """From 0 to 4, along the sides of a rectangle."""
    across = (vertices[vertex, 0] - low[0]) / max(high[0] - low[0], 1)
    down = (vertices[vertex, 1] - low[1]) / max(high[1] - low[1], 1)
    return float(across + down if down == 0.0 or across == 1.0 else 4.0 - across - down)


@kernel
def _stitch(edges: I32_2D, following: I32_1D, vertices: I32_2D, first: int, rim_count: int, collar: I32_2D) -> int:
    """Walks round both loops from their first corners, each time along the edge whose middle comes sooner."""
    start = end = edges[0, 0]
    for edge in range(len(edges)):
        vertex = edges[edge, 0]
        following[edges[edge, 1]] = vertex
        start = (
            vertex if vertices[vertex, 0] <= vertices[start, 0] and vertices[vertex, 1] <= vertices[start, 1] else start
        )
        end = vertex if vertices[vertex, 0] >= vertices[end, 0] and vertices[vertex, 1] >= vertices[end, 1] else end
    low, high = (vertices[start, 0], vertices[start, 1]), (vertices[end, 0], vertices[end, 1])
    opposite = first + rim_count // 2
    rim_low, rim_high = (vertices[first, 0], vertices[first, 1]), (vertices[opposite, 0], vertices[opposite, 1])
    inner, inner_steps, outer_steps = start, 0, 0
    for triangle in range(len(collar)):
        outer, next_outer = first + outer_steps % rim_count, first + (outer_steps + 1) % rim_count
        next_inner = following[inner]
        if next_inner == _UNSEEN or (inner == start) != (inner_steps % len(edges) == 0):
            return _FAILED
        inner_way = _way_round(vertices, inner, low, high)
        inner_way += 4.0 if next_inner == start else _way_round(vertices, next_inner, low, high)
        outer_way = _way_round(vertices, outer, rim_low, rim_high)
        outer_way += 4.0 if next_outer == first else _way_round(vertices, next_outer, rim_low, rim_high)
        collar[triangle, 0], collar[triangle, 2] = inner, outer
        if outer_steps == rim_count or (inner_steps < len(edges) and inner_way < outer_way):
            collar[triangle, 1], inner, inner_steps = next_inner, next_inner, inner_steps + 1
        else:
            collar[triangle, 1], outer_steps = next_outer, outer_steps + 1
    return 0
