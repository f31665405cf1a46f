"""The parts that a merge has removed whole, as hidden. It leaves no empty node to tell of them."""

import numpy as np

from polykiln.core.mesh import Mesh
from polykiln.pipeline.source import Source


def buried_parts(whole: Mesh, seen: Source) -> list[str]:
    """By name and, for a source of several files, by file."""
    if whole.group_ids is None or seen.mesh.group_ids is None or len(whole.faces) == len(seen.mesh.faces):
        return []
    before, after = (
        {seen.layout.groups[group].part for group in np.flatnonzero(np.bincount(ids)).tolist()}
        for ids in (whole.group_ids, seen.mesh.group_ids)
    )
    buried, names, files = sorted(before - after), seen.part_names, seen.part_files
    if not files:
        return [names[part] for part in buried]
    shown = {files[part] for part in after}
    labels = (f"{names[part]} of {files[part]}" if files[part] in shown else f"all of {files[part]}" for part in buried)
    return list(dict.fromkeys(labels))
