"""Shapes for a physics engine: a box, a hull, a few hulls, or a coarse mesh."""

from polykiln.compiler.collision.stage import Collision, collision_shapes

__all__ = ["Collision", "collision_shapes"]
