"""`polykiln synth noise`."""

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.synth.job import Baked, Job


def bake(job: Job) -> Baked:
    raise PolykilnError("noise cannot be baked yet.")
