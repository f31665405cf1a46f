"""A terrain in the forms that other engines take."""

from polykiln.pipeline.terrain.exports.stage import Exported, export_terrain

__all__ = ["Exported", "export_terrain"]
