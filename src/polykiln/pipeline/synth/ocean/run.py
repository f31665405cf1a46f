"""`polykiln synth ocean`."""

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.synth.job import Baked, Job


def bake(job: Job) -> Baked:
    raise PolykilnError("ocean cannot be baked yet.")
