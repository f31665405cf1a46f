"""One crowd in the pools: what is settled before any buffer is made."""

from dataclasses import replace

import numpy as np

from polykiln.core.arrays import Array
from polykiln.runtime.clusters.herds import PlacedHerd
from polykiln.runtime.crowds import looks
from polykiln.runtime.crowds.figure import Figure
from polykiln.runtime.crowds.impostors import impostor_texels
from polykiln.runtime.crowds.layouts import CHARACTER_HEADER_WORDS, TROOP
from polykiln.runtime.crowds.levels import paged
from polykiln.runtime.pieces import Pools
from polykiln.runtime.world import Crowd, Instances, Placement

# In the model's diagonals. At 45 degrees, it is then an eighth of the picture's height.
_NEAR_DISTANCE = 8.0


class Troop:
    def __init__(self, crowd: Crowd, pools: Pools) -> None:
        self.crowd, self.figure = crowd, Figure(crowd)
        figure = self.figure
        levels = tuple(paged(figure, body) for body in figure.bodies)
        self.herd = herd = PlacedHerd(Instances(levels, crowd.arrangement, figure.coverages, crowd.level), pools)
        herd.sphere, herd.diagonal = figure.sphere, figure.diagonal
        self.address = pools.reserve_indices(looks.word_count(crowd))
        most_near = 0 if crowd.level else min(crowd.tessellated * crowd.tessellation, herd.placer.most_count)
        self.row: Array = TROOP.one(
            address=self.address,
            joint_count=len(figure.at_rest),
            clip_count=len(figure.reels),
            most_near=most_near,
            fully_tessellated=crowd.tessellated,
            full_rate=crowd.tessellation,
            near_distance=crowd.tessellation_distance or _NEAR_DISTANCE * figure.diagonal * herd.placer.largest_scale,
        )
        for clip, reel, texels in zip(self.row["clips"][0], figure.reels, impostor_texels(figure), strict=False):
            clip["first_pose"], clip["steps"] = pools.add_table(reel.poses.view(np.uint32)), len(reel.poses) - 1
            clip["first_impostor"], clip["impostor_steps"] = pools.add_table(texels), len(texels)
            clip["rate"] = 1 / reel.seconds if reel.seconds else 0
        herd.character_words = CHARACTER_HEADER_WORDS + 12 * len(figure.at_rest)
        # Address zero means no character, and the troop's own words come before these.
        herd.first_character = pools.reserve_indices(herd.character_words * herd.placer.candidate_count)
        first_level = replace(figure.scene, nodes=tuple(replace(node, lods=()) for node in figure.scene.nodes))
        # Their pins only size the tessellator's room, which is then enough at any rate that the crowd may get.
        self.understudies = [
            Placement(
                first_level,
                smoothing="pn",
                subdivision="off",
                tessellation=crowd.tessellation if number < crowd.tessellated else 1,
                is_understudy=True,
            )
            for number in range(most_near)
        ]
