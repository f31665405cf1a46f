"""Projection, judged in NumPy from the velocities that are read back."""

import functools

import numpy as np
import pytest
import scipy.sparse
from scipy.ndimage import gaussian_filter
from scipy.sparse.linalg import spsolve

from polykiln.gpu.context import shared_gpu
from polykiln.gpu.timers import Commands
from polykiln.synth.smoke.grid import Grid, openings_of
from polykiln.synth.smoke.pressure import run
from polykiln.synth.smoke.projection import Projection

pytestmark = pytest.mark.long
GRID = Grid(256, 224)
Y, X = np.indices((GRID.height + 1, GRID.width + 1))
SOLIDS = {
    "none": None,
    "disc": (np.hypot(X - 70, Y - 75) < 14)[:-1, :-1],
    "wall": ((abs(X - 64) < 30) & (abs(Y - 76) < 2))[:-1, :-1],
    "box": ((abs(X - 61) < 19) & (abs(Y - 77) < 8))[:-1, :-1],
}


@functools.cache
def projection_round(obstacle="none", adapts=True):
    return Projection(shared_gpu(), GRID, SOLIDS[obstacle], adapts=adapts)


def projected(projection, moved):
    commands = Commands(shared_gpu())
    shared_gpu().write(projection.resources["moved"], np.float32(moved))
    with commands.frame(), commands.computing("project") as work:
        run(work, projection.dispatches)
    return projection.read()


def divergence(velocity):
    return np.diff(np.float64(velocity[:-1, :, 0]), axis=1) + np.diff(np.float64(velocity[:, :-1, 1]), axis=0)


def open_faces(obstacle):
    solid = SOLIDS[obstacle]
    return faces_clear_of(np.zeros((GRID.height, GRID.width), bool) if solid is None else solid)


def faces_clear_of(solid):
    fluid = np.pad(~solid, 1, mode="edge")
    return np.stack([fluid[1:, 1:] & fluid[1:, :-1], fluid[1:, 1:] & fluid[:-1, 1:]], axis=-1)


def stirred(kind, x=64, y=56):
    blob = np.exp(-((X - x) ** 2 + (Y - y) ** 2) / 15**2)[..., None]
    noise = np.random.default_rng(1).normal(size=(*X.shape, 2))
    return {
        "noise": blob * noise,
        "eddies": blob * gaussian_filter(noise, (3, 3, 0)),
        "jet": blob * (0, 1),
        "everywhere": gaussian_filter(noise, (2, 2, 0)),
    }[kind]


def directly_projected(moved, is_open):
    """Pressure is zero on the border, which is half a cell from the outermost ones."""

    def differences(count):
        return scipy.sparse.diags([1.0, -1.0], [0, -1], (count + 1, count))

    across = scipy.sparse.kron(scipy.sparse.eye(GRID.height), differences(GRID.width))
    up = scipy.sparse.kron(differences(GRID.height), scipy.sparse.eye(GRID.width))
    gradient = scipy.sparse.vstack([across, up]).tocsr()
    ties = flat(is_open * np.stack([1 + (X % GRID.width == 0), 1 + (Y % GRID.height == 0)], axis=-1))
    matrix = gradient.T @ scipy.sparse.diags(ties * 1.0) @ gradient + 1e-12 * scipy.sparse.eye(gradient.shape[1])
    return flat(moved) - ties * (gradient @ spsolve(matrix.tocsc(), gradient.T @ flat(moved)))


def flat(faces):
    return np.concatenate([faces[:-1, :, 0].ravel(), faces[:, :-1, 1].ravel()])


@pytest.mark.parametrize("obstacle", SOLIDS)
@pytest.mark.parametrize("kind", ["noise", "eddies", "jet", "everywhere"])
def test_projection_cuts_divergence_a_hundredfold(kind, obstacle):
    moved = stirred(kind) * open_faces(obstacle)
    velocity = projected(projection_round(obstacle), moved)
    cut = np.linalg.norm(divergence(moved)) / np.linalg.norm(divergence(velocity))
    assert cut > 100
    assert not velocity[~open_faces(obstacle)].any()


@pytest.mark.parametrize("layout", ["line", "slant", "comb", "flask", "thick flask", "maze"])
def test_so_it_does_round_thin_walls_and_through_narrow_gaps(layout):
    y, x = np.indices((128, 128))
    off_ring, mouth = abs(np.hypot(x - 61, y - 58) - 30), (abs(x - 61) < 4) & (y < 58)
    shelves = (y % 32 == 5) & (abs(x - 64 + np.where(y % 64 == 5, 8, -8)) < 42)
    solid = {
        "line": (abs(x - 64) < 45) & (y == 66),
        "slant": (abs(x - 64) < 40) & (x == y),
        "comb": (x % 10 == 3) & (abs(y - 60) < 30),
        "flask": (off_ring < 0.6) & ~mouth,
        "thick flask": (off_ring < 3.5) & ~mouth,
        "maze": (shelves | (abs(x - 64) == 50)) & (abs(y - 64) < 50),
    }[layout]
    projection = Projection(shared_gpu(), Grid(128, 128), solid)
    for kind in ("eddies", "jet"):
        moved = stirred(kind)[:129, :129] * faces_clear_of(solid)
        cut = np.linalg.norm(divergence(moved)) / np.linalg.norm(divergence(projected(projection, moved)))
        assert cut > 100
    assert not projected(projection, 0 * moved).any()


@pytest.mark.parametrize("obstacle", ["none", "disc"])
def test_it_agrees_with_a_direct_solve_even_where_tiles_are_idle(obstacle):
    moved, projection = stirred("jet") * open_faces(obstacle), projection_round(obstacle)
    found, exact = flat(projected(projection, moved)), directly_projected(moved, open_faces(obstacle))
    assert projection.solver.active_share() < 0.4
    far = flat(np.repeat((X > 190)[..., None], 2, axis=2))
    errors = [np.linalg.norm((found - exact)[part]) / np.linalg.norm(exact[part]) for part in (..., far)]
    assert errors[0] < 0.01 and errors[1] < 0.03


def test_work_follows_the_flow_and_nothing_is_remembered():
    projection, shares = projection_round(), []
    first = projected(projection, stirred("eddies"))
    for moved in (stirred("everywhere"), stirred("jet", 200, 170), 0 * stirred("jet")):
        last = projected(projection, moved)
        shares.append(projection.solver.active_share())
    assert shares[0] == 1 and 0.1 < shares[1] < 0.35 and shares[2] == 0 and not last.any()
    assert np.array_equal(projected(projection, stirred("eddies")), first)


def test_the_uniform_solve_is_the_adaptive_one_with_every_tile_active():
    moved = stirred("everywhere")
    assert np.array_equal(projected(projection_round(), moved), projected(projection_round(adapts=False), moved))


def test_the_largest_grids_way_through_the_coarse_levels_does_as_well(monkeypatch):
    monkeypatch.setattr("polykiln.synth.smoke.pressure._MOST_CLIMBERS", 0)
    grid = Grid(512, 256)
    moved = np.pad(stirred("jet"), ((32, 0), (256, 0), (0, 0)))
    cut = np.linalg.norm(divergence(moved)) / np.linalg.norm(
        divergence(projected(Projection(shared_gpu(), grid), moved))
    )
    assert cut > 100


def test_grids_halve_evenly_down_to_one_workgroup():
    assert Grid.covering((7.5, 12), 256) == Grid(160, 256) and Grid.covering((8, 1), 100) == Grid(112, 16)
    for resolution in (64, 129, 250, 257, 1000, 2049, 4096):
        grid = Grid.covering((1, 0.3), resolution)
        across, up = grid.blocks(grid.coarsest)
        assert (
            resolution <= grid.longest
            and across <= 8
            and (across, up) == tuple(side / 2 ** (grid.coarsest + 1) for side in (grid.width, grid.height))
        )


def test_a_coarse_face_is_as_open_as_the_two_that_it_covers():
    solid = np.zeros((4, 4), bool)
    solid[0, 1] = True
    coarse = openings_of(solid, 1)[-1].view(np.uint8).reshape(4, 4)
    assert coarse.tolist() == [[255, 128, 128, 255], [128, 255, 255, 255], [255] * 4, [255] * 4]
