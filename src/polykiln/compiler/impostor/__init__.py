"""An octahedral impostor: pictures of a model from all round, and cut-out cards that show them in any viewer."""

from polykiln.compiler.impostor.stage import Impostor, bake_impostor

__all__ = ["Impostor", "bake_impostor"]
