"""`polykiln synth flow`."""

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.synth.job import Baked, Job


def bake(job: Job) -> Baked:
    raise PolykilnError("flow cannot be baked yet.")
