"""The axis turn, uniform scale and translation that lay a proxy over a sculpt."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.rig.transfer.carrier import carrier_of
from polykiln.compiler.rig.transfer.matching import Points, Target
from polykiln.core.arrays import F64_1D, F64_2D, Array
from polykiln.core.parallel import parallel_map

# Between millimetres, centimetres, decimetres, metres, inches and feet.
_METRES = (0.001, 0.01, 0.1, 1.0, 0.0254, 0.3048)
UNIT_RATIOS = np.unique([float(f"{one / other:.12g}") for one in _METRES for other in _METRES])
# In diagonals. Beyond this, a point is something that the other model lacks, and its distance hardly counts.
_REACH = 0.02
# To score a placement, nothing farther is worth the search.
_FAR = 0.08
_MOST_OFFSET = 0.03
_COARSE_CELLS = 1000
# About half of the points are then out of reach.
_POOR_COST = 0.4
# The points on each surface, the steps, and how many placements go on to the next round.
_ROUNDS = ((64, 0, 8), (128, 5, 2), (600, 8, 1))
# No turn, and then a plain scale and no move, win unless another placement costs this much less.
_UNTURNED_SLACK, _PLAIN_SLACK = 0.015, 0.06


@dataclass(frozen=True)
class Placement:
    """A point of the proxy lies at `scale * turn @ point + shift`, and `offset` outside the sculpt."""

    stance: int
    turn: F64_2D
    scale: float
    shift: F64_1D
    offset: float = 0.0
    cost: float = np.inf  # from 0 to 1
    residual: float = np.inf  # the median distance from one surface to the other, whichever is less

    @property
    def matrix(self) -> F64_2D:
        return np.vstack([np.column_stack([self.scale * self.turn, self.shift]), [0, 0, 0, 1]])


def align(stances: Sequence[Target], sculpt: Target, as_given: F64_2D, sculpt_origin: F64_1D) -> Placement:
    """Each surface is in its own working frame. `as_given` places the proxy where its file has it."""
    given_scale = float(np.cbrt(np.linalg.det(as_given[:3, :3])))
    given_turn = as_given[:3, :3] / given_scale

    def is_unturned(placement: Placement) -> bool:
        return float(np.vdot(placement.turn, given_turn)) > 3 - 1e-9

    def at_origin(placement: Placement, ratio: float) -> Placement:
        """Turned and scaled about the origin of the sculpt's file."""
        shift = sculpt_origin + ratio * placement.turn @ given_turn.T @ (as_given[:3, 3] - sculpt_origin)
        return replace(placement, scale=ratio * given_scale, shift=shift)

    def nearest_ratio(placement: Placement) -> float:
        return float(UNIT_RATIOS[np.abs(np.log(UNIT_RATIOS * given_scale / placement.scale)).argmin()])

    placements = [each for at in range(len(stances)) for each in _guesses(at, stances[at], sculpt, given_turn)]
    placements += [at_origin(each, nearest_ratio(each)) for each in placements if is_unturned(each)][::2]
    coarse = list(map(_coarse, [sculpt, *stances]))
    for count, steps, kept in _ROUNDS:
        onto, *moved = coarse if kept > 1 else [sculpt, *stances]
        fitters = [_Fitter(stance, onto, count) for stance in moved]
        placements = _all_fitted(fitters, placements, steps)
        placements.sort(key=lambda each: each.cost - _UNTURNED_SLACK * is_unturned(each))
        placements = placements[:kept] + list(filter(is_unturned, placements[kept:]))[: kept // 2]
        if steps and kept > 1:
            # A figure fits nearly as well back to front, and that may be how its scale and place were found.
            leader, fitter = placements[0], fitters[placements[0].stance]
            others = (fitter.fitted(fitter.turned(leader, turn), 0) for turn in axis_turns()[1:])
            placements.append(min(others, key=lambda each: each.cost))

    best = placements[0]
    if best.cost > _POOR_COST:
        # A bust or a jacket is only a part of its proxy, and must not make that shrink.
        given = (Placement(at, given_turn, given_scale, as_given[:3, 3]) for at in range(len(stances)))
        unmoved = min(
            (fitters[each.stance].fitted(each, 3, "offset") for each in given), key=lambda each: each.residual
        )
        if unmoved.residual < min(_REACH, best.residual):
            return unmoved
    fitter, ratio = fitters[best.stance], nearest_ratio(best)
    plainer = (at_origin(best, ratio), "offset"), (replace(best, scale=ratio * given_scale), "shift")
    # The less that the two have in common, the less a wrong scale costs.
    most = best.cost + _PLAIN_SLACK * (1 - best.cost) ** 2
    for placement, free in plainer:
        if (plain := fitter.fitted(placement, 3, free)).cost <= most:
            return plain
    return best


def _coarse(surface: Target) -> Target:
    """A point that is far off, or faces away, is compared with a large share of the faces."""
    is_coarse = len(surface.mesh.faces) < 5 * _COARSE_CELLS
    return surface if is_coarse else Target(carrier_of(surface.mesh, _COARSE_CELLS).mesh)


def _all_fitted(fitters: Sequence["_Fitter"], placements: list[Placement], steps: int) -> list[Placement]:
    return parallel_map(lambda each: fitters[each.stance].fitted(each, steps), placements)


def axis_turns() -> list[F64_2D]:
    """The identity first."""
    signed = itertools.product(itertools.permutations(range(3)), itertools.product((1, -1), repeat=3))
    turns = (np.eye(3)[list(order)] * signs for order, signs in signed)
    return [turn for turn in turns if np.linalg.det(turn) > 0]


def _guesses(stance: int, proxy: Target, sculpt: Target, given_turn: F64_2D) -> Iterator[Placement]:
    """Two for each turn, since a skirt shifts the centre of area, and a spear the bounds."""
    turns = [given_turn @ turn for turn in axis_turns()]
    if np.abs(given_turn).max(axis=0).min() < 0.999:  # the sculpt was straightened, and the proxy may be straight
        turns += axis_turns()
    theirs, own = (each.samples(1000)[1].positions.astype(np.float64) for each in (proxy, sculpt))
    for turn in turns:
        turned = theirs @ turn.T
        scale = float(np.sqrt(own.var(axis=0).sum() / turned.var(axis=0).sum()))
        yield Placement(stance, turn, scale, own.mean(axis=0) - scale * turned.mean(axis=0))
        scale = float(np.ptp(own, axis=0).max() / np.ptp(turned, axis=0).max())
        yield Placement(stance, turn, scale, _middle(own) - scale * _middle(turned))


def _middle(points: Array) -> Array:
    return np.asarray((points.min(axis=0) + points.max(axis=0)) / 2)


class _Fitter:
    """Iterated closest points, both ways, along the normals."""

    def __init__(self, proxy: Target, sculpt: Target, count: int) -> None:
        self._proxy, self._sculpt = proxy, sculpt
        self._on_proxy, self._on_sculpt = proxy.samples(count)[1], sculpt.samples(count)[1]

    def fitted(self, placement: Placement, steps: int, free: str = "all") -> Placement:
        """`free` is what may change: all, the shift and the offset, or the offset."""
        first = {"all": 0, "shift": 1, "offset": 4}[free]
        for _ in range(steps):
            theirs, own, normals, costs = self._pairs(placement)
            arms = placement.scale * (theirs - theirs.mean(axis=0)) @ placement.turn.T
            gaps = own - placement.scale * theirs @ placement.turn.T - placement.shift
            rows = np.column_stack([np.vecdot(normals, arms), normals, -np.ones(len(arms))])[:, first:]
            # Under a robe and a cape, most points may be strangers.
            weights = 1 / (1 + (costs / max(2.5 * np.quantile(costs, 0.25), _REACH / 4)) ** 2) ** 2
            weighted = rows.T * (weights / weights.sum())
            step = np.zeros(5)
            # The damping holds what a ball or a sheet leaves open.
            wanted = weighted @ (np.vecdot(normals, gaps) + placement.offset)
            step[first:] = np.linalg.solve(weighted @ rows + np.diag([1e-4, 1e-3, 1e-3, 1e-3, 1e-2][first:]), wanted)
            scale = placement.scale * (1 + float(np.clip(step[0], -0.2, 0.2)))
            shift = placement.shift + step[1:4] + (placement.scale - scale) * placement.turn @ theirs.mean(axis=0)
            offset = float(np.clip(placement.offset + step[4], -_MOST_OFFSET / 2, _MOST_OFFSET))
            placement = replace(placement, scale=scale, shift=shift, offset=offset)
        costs = self._pairs(placement, _FAR)[3]
        residual = float(np.median(costs.reshape(2, -1), axis=1).min())
        return replace(placement, cost=float(np.mean(costs / (costs + _REACH))), residual=residual)

    def turned(self, placement: Placement, turn: F64_2D) -> Placement:
        """About the proxy's own axes and middle."""
        middle, turned = self._on_proxy.positions.mean(axis=0), placement.turn @ turn
        return replace(
            placement, turn=turned, shift=placement.shift + placement.scale * (placement.turn - turned) @ middle
        )

    def _pairs(self, placement: Placement, reach: float = np.inf) -> tuple[Array, Array, Array, Array]:
        """Points of the proxy in its own frame, the sculpt's that they match, the normals there, and the costs."""
        turn, scale, shift, offset = placement.turn, placement.scale, placement.shift, placement.offset
        theirs, own = self._on_proxy, self._on_sculpt
        turned = theirs.normals @ turn.T
        forth = self._sculpt.match(
            Points(scale * theirs.positions @ turn.T + shift - offset * turned, turned), reach=reach * scale
        )
        back = self._proxy.match(
            Points((own.positions + offset * own.normals - shift) @ turn / scale, own.normals @ turn),
            reach=reach / scale,
        )
        return (
            np.vstack([theirs.positions, back.positions]),
            np.vstack([forth.positions, own.positions]),
            np.vstack([turned, own.normals]),
            # Each in diagonals of its own model, or a proxy could shrink its way to a good fit.
            np.r_[forth.costs / scale, back.costs * scale],
        )
