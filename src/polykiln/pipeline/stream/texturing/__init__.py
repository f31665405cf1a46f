"""The textures of a streamed model: its own, or an atlas that is baked on it. See docs/stream-textures.md."""

from polykiln.pipeline.stream.texturing.stage import Textured, textured

__all__ = ["Textured", "textured"]
