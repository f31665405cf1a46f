"""The source without the surfaces that nobody can see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polykiln.compiler.visibility import keep_faces, visible_faces
from polykiln.core.arrays import F32_2D
from polykiln.core.rig import Pose
from polykiln.geometry.sampling import face_areas
from polykiln.geometry.skinning import posed_positions
from polykiln.pipeline.fingerprints import key_of
from polykiln.pipeline.source import Source
from polykiln.pipeline.stages import Stages

# A game has more poses than a file, so a smaller saving is not worth the risk.
_LEAST_SHARE_IN_MOTION = 0.05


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
                areas = face_areas(source.mesh.positions, source.mesh.faces)
                seen |= areas.sum(where=~seen) < _LEAST_SHARE_IN_MOTION * areas.sum()
            deforms = np.array([source.layout.parts[part].deforms for part in parts])
            for pose in poses if deforms.any() else ():
                if not (in_doubt := np.isin(parts, parts[source.mesh.part_ids[~seen]]) & deforms).any():
                    break
                faces = np.flatnonzero(in_doubt[source.mesh.part_ids])
                posed = replace(source.mesh.take_faces(faces), positions=_centered(posed_positions(source.mesh, pose)))
                seen[faces] |= visible_faces(posed, source.materials, parts, triangles=triangles)
            return np.packbits(seen).tobytes()

    bits = np.frombuffer(stages.pull("visibility", key, search, covers=("visibility",)), np.uint8)
    kept = np.unpackbits(bits, count=len(source.mesh.faces)).view(np.bool_)
    if kept.all():
        return whole
    trimmed = stages.pull("visible source", key, lambda: keep_faces(source.mesh, kept), store=False)
    return Seen(replace(source, mesh=trimmed.mesh), key, trimmed.removed_faces, trimmed.removed_share)


def _centered(positions: F32_2D) -> F32_2D:
    """Back in a working frame, wherever the pose has taken the model."""
    low, high = positions.min(axis=0), positions.max(axis=0)
    return np.asarray((positions - (low + high) / 2) / max(np.linalg.norm(high - low), np.float32(1e-9)))
