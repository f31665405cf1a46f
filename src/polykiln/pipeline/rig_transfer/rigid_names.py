"""`--rigid`: the parts and groups that its patterns name."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from polykiln.compiler.rig.transfer.carrier import Carrier
from polykiln.compiler.rig.transfer.rigid import UNNAMED
from polykiln.core.arrays import I32_1D
from polykiln.core.errors import PolykilnError
from polykiln.core.mesh import Mesh
from polykiln.pipeline.flatten import Layout
from polykiln.pipeline.names import listed
from polykiln.pipeline.values import did_you_mean

ALL_LOOSE = "loose"


def rigid_groups(layout: Layout, part_names: Sequence[str], patterns: Sequence[str]) -> I32_1D:
    """For each of the layout's groups, a number that it shares with those that were named with it."""
    numbers = np.full(len(layout.groups), UNNAMED, np.int32)
    for pattern in (each for each in patterns if each != ALL_LOOSE):
        is_found = False
        for number, group in enumerate(layout.groups):
            for name, shared in ((group.name, len(part_names) + number), (part_names[group.part], group.part)):
                if name and (name == pattern or fnmatchcase(name.lower(), pattern.lower())):
                    numbers[number], is_found = shared, True
        if not is_found:
            known = [*part_names, *filter(None, (group.name for group in layout.groups))]
            hint = did_you_mean(pattern, [*known, ALL_LOOSE])
            raise PolykilnError(f"rigid names {pattern!r}, but its parts and groups are: {listed(known)}.{hint}")
    return numbers


def at_patches(of_groups: I32_1D, mesh: Mesh, carrier: Carrier) -> I32_1D:
    named = np.full(len(carrier.areas), UNNAMED, np.int32)
    if (of_groups != UNNAMED).any():
        of_faces = of_groups[np.zeros(len(mesh.faces), np.int32) if mesh.group_ids is None else mesh.group_ids]
        np.maximum.at(named, carrier.patches[mesh.faces], of_faces[:, None])
    return named
