"""An octahedral impostor: pictures of a model from all round, and cut-out cards that show them in any viewer."""

from polykiln.compiler.impostor.octahedron import GRID, Ball
from polykiln.compiler.impostor.stage import Fidelity, Impostor, bake_impostor

__all__ = ["GRID", "Ball", "Fidelity", "Impostor", "bake_impostor"]
