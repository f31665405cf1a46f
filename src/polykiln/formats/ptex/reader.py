"""A .ptx file that holds its cage, as a model."""

from dataclasses import replace
from pathlib import Path

from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Node, Scene
from polykiln.formats.ptex.cages import check_version, has_cage, read_cage
from polykiln.formats.ptex.decoding import decode_ptex
from polykiln.formats.ptex.wearing import Map, role_of, with_ptex
from polykiln.formats.ptex_names import ptex_beside, split_name


def read_ptex(path: Path) -> Scene:
    """It wears itself, and the other maps of the same name."""
    ptex, name = decode_ptex(path.read_bytes()), split_name(path)[0]
    check_version(ptex.metadata)
    if not has_cage(ptex.metadata):
        raise PolykilnError(
            f"it holds a texture but no cage. Put it beside its cage, such as {name}.obj, and name that."
        )
    mesh, matrix = read_cage(ptex.metadata)
    origin, matrix[:3, 3] = matrix[:3, 3].copy(), 0
    scene = Scene((Node(name, parent_from_node=matrix, mesh=0),), (replace(mesh, name=name),), origin=origin, name=name)
    return with_ptex(scene, ptex_beside(path), {role_of(path, ptex): Map(path.name, ptex)})
