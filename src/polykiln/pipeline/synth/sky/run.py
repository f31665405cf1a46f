"""`polykiln synth sky`."""

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.synth.job import Baked, Job


def bake(job: Job) -> Baked:
    raise PolykilnError("sky cannot be baked yet.")
