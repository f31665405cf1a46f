"""Feature-adaptive subdivision: a cage's limit surface as the tables of `core/plans.py`, and their evaluation."""

from polykiln.geometry.subdivision.adaptive.analysis import analyse, analyse_uvs
from polykiln.geometry.subdivision.adaptive.evaluation import evaluate
from polykiln.geometry.subdivision.adaptive.limits import TooCostly
from polykiln.geometry.subdivision.adaptive.validation import check

__all__ = ["TooCostly", "analyse", "analyse_uvs", "check", "evaluate"]
