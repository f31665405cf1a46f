"""`polykiln synth smoke`."""

from polykiln.core.errors import PolykilnError
from polykiln.pipeline.synth.job import Baked, Job


def bake(job: Job) -> Baked:
    raise PolykilnError("smoke cannot be baked yet.")
