"""Plants on a terrain: the grid of a bed, and how many of its plants can be seen at once."""

import math
from itertools import takewhile
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.terrain import ROOT_BITS
from polykiln.gpu.programs import Part
from polykiln.runtime.instancing.arrangements import Sown
from polykiln.runtime.instancing.chance import stream_of
from polykiln.runtime.instancing.mouths import MOUTH_WORDS
from polykiln.runtime.instancing.plans import MOST_CANDIDATES, SOWING
from polykiln.runtime.terrain.ground import GROUND_SHADERS
from polykiln.runtime.terrain.rules import RULE_SHADERS, rule_words

# They follow `COMMON` and the herds.
SOWING_SHADERS: tuple[Part, ...] = (
    *GROUND_SHADERS,
    *RULE_SHADERS,
    {"MOUTH_WORDS": MOUTH_WORDS},
    Path(__file__).with_suffix(".wgsl"),
)
# What is sown closer than this covers the ground, like grass: it follows the slope, and widens as it thins out.
COVER_SPACING = 1.5
# Of a planting's distance: how far all of its plants stand.
_FULL_SHARE, _FULL_SHARE_OF_COVER = 0.65, 0.2
# Rules read heights whose samples lie this share of the distance apart. Those are resident wherever a plant is drawn.
_RULE_SPACING = 1 / 160
# Of the plants all round, about what a view of 60 degrees shows or takes shadows from, with room to spare.
_SEEN_SHARE, _ALWAYS_ROOM = 0.42, 20_000


class Sowing:
    """A bed's candidates, and the room for its plants, are counted with its first planting."""

    def __init__(self, sown: Sown) -> None:
        grid, bed, planting = sown.grid, sown.bed, sown.planting
        spacing, farthest = planting.spacing, max(each.distance for each in bed)
        pitch = np.clip(np.rint(spacing / np.array(grid.step_size)), 1, 1 << ROOT_BITS).astype(np.int64)
        cells = -(-(np.array([grid.columns - 1, grid.rows - 1]) << grid.cell_bits) // pitch)
        window = np.minimum(2 * np.ceil(farthest / (pitch * grid.step_size)) + 1, cells).astype(np.int64)
        if (candidates := math.prod(window.tolist())) > MOST_CANDIDATES:
            raise PolykilnError(
                f"the planting {planting.name} has {candidates:,} places within {farthest:g} m, past the limit of "
                f"{MOST_CANDIDATES:,}. Raise its spacing, or lower its distance."
            )
        is_cover = spacing < COVER_SPACING
        full_share = _FULL_SHARE_OF_COVER if is_cover else _FULL_SHARE
        # Past its full share, the density falls as the square of the distance does.
        around = 2 * math.pi * (full_share * farthest / spacing) ** 2 * -math.log(full_share) / (1 - full_share**2)
        room = min(math.ceil(_SEEN_SHARE * around) + _ALWAYS_ROOM, candidates)
        self.candidate_count, self.most_count = candidates * (sown.number == 0), -(-room // len(bed))
        self.words: Array = rule_words(planting.rule, grid)
        self.row: Array = SOWING.one(
            pitch=pitch,
            window=window,
            last_corner=cells - window,
            seed=stream_of(bed[0].seed % 2**32) ^ int(np.float32(spacing).view(np.uint32)),
            level=min(max(math.ceil(math.log2(_RULE_SPACING * farthest / max(grid.cell_size))), 0), grid.top_level),
            bed_size=len(bed),
            is_cover=is_cover,
            farthest=farthest,
            full_share=full_share,
            scales=planting.scales,
            variants=len(list(takewhile(lambda each: each.rule == planting.rule, bed[sown.number :]))),
            distance=planting.distance,
            clearance=planting.clearance,
        )
