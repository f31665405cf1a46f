"""The source without the surfaces that nobody can see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.visibility import keep_faces, visible_faces
from polykiln.compiler.visibility.in_motion import seen_in_motion
from polykiln.core.rig import Pose
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.source import Source
from polykiln.pipeline.stages import Stages


@dataclass(frozen=True)
class Seen:
    source: Source
    key: str
    removed_triangles: int = 0
    removed_share: float = 0.0  # of the area


def without_hidden(whole: Seen, stages: Stages, poses: Sequence[Pose], *, triangles: int) -> Seen:
    """Each part hides its own faces only, and must do so in every pose.

    If none is removed, the key stays, and so does all that was made from it.
    """
    source, key = whole.source, key_of("visibility", whole.key, triangles)

    def search() -> bytes:
        parts = np.array([piece.part for piece in source.pieces], np.int32)
        with stages.running("visibility"):
            seen = visible_faces(source.mesh, source.materials, parts, triangles=triangles)
            if poses:
                deforms = np.array([source.layout.parts[part].deforms for part in parts])
                seen = seen_in_motion(source.mesh, source.materials, parts, deforms, poses, seen)
            return np.packbits(seen).tobytes()

    bits = np.frombuffer(stages.pull("visibility", key, search, covers=("visibility",)), np.uint8)
    kept = np.unpackbits(bits, count=len(source.mesh.faces)).view(np.bool_)
    if kept.all():
        return whole
    trimmed = stages.pull("visible source", key, lambda: keep_faces(source.mesh, kept), store=False)
    return Seen(replace(source, mesh=trimmed.mesh), key, trimmed.removed_faces, trimmed.removed_share)
