"""Which of a glTF's nodes are shown, in what order, and where."""

import numpy as np

from polykiln.core.arrays import F64_2D
from polykiln.formats.checks import damaged, quoted
from polykiln.formats.gltf.accessors import count_of, float_rows
from polykiln.formats.gltf.document import Document, extension, numbers, whole
from polykiln.formats.gltf.transforms import compose
from polykiln.formats.gltf.vocabulary import Json

INSTANCING_EXTENSION = "EXT_mesh_gpu_instancing"
_RESTING = {"translation": (0.0, 0.0, 0.0), "rotation": (0.0, 0.0, 0.0, 1.0), "scale": (1.0, 1.0, 1.0)}


def default_scene(document: Document) -> Json:
    return document.item("scenes", document.json.get("scene", 0)) if document.items("scenes") else {}


def node_tree(document: Document) -> tuple[dict[int, int | None], set[int]]:
    """The parent of each node to read, parents first, and those that are shown. The rest only carry joints."""
    nodes, parents = document.items("nodes"), _parents(document)
    if document.items("scenes"):
        roots = _indices(document, default_scene(document).get("nodes", []))
    else:
        levels = {level for node in nodes for level in lower_levels(document, node)}
        roots = [index for index in range(len(nodes)) if index not in parents and index not in levels]
    tree: dict[int, int | None] = {}
    _walk(nodes, sorted(roots, key=parents.__contains__), tree)
    shown = set(tree)
    for skin in dict.fromkeys(nodes[index]["skin"] for index in tree if "skin" in nodes[index]):
        for joint in _indices(document, document.item("skins", skin)["joints"]):
            while joint not in tree and joint in parents:
                joint = parents[joint]
            _walk(nodes, [joint], tree)
    return tree, shown


def lower_levels(document: Document, node: Json) -> list[int]:
    return _indices(document, (extension(node, "MSFT_lod") or {}).get("ids", []))


def matrix_of(node: Json) -> F64_2D:
    if "matrix" not in node:
        return compose(*(numbers(node, name, resting) for name, resting in _RESTING.items()))
    matrix = np.eye(4)
    matrix[:3] = np.reshape(numbers(node, "matrix", (0.0,) * 16), (4, 4)).T[:3]
    return matrix


def instance_count(document: Document, node: Json) -> int:
    """Zero where the node shows its mesh just once, itself."""
    attributes = (extension(node, INSTANCING_EXTENSION) or {}).get("attributes", {})
    return max((count_of(document, index) for index in attributes.values()), default=0)


def instance_matrices(document: Document, node: Json) -> list[F64_2D]:
    attributes, count = node["extensions"][INSTANCING_EXTENSION]["attributes"], instance_count(document, node)
    for name in attributes:
        if name not in map(str.upper, _RESTING):
            document.files.warnings.append(f"The instance attribute {quoted(name)} was left out.")
    columns = [
        float_rows(document, attributes[name.upper()], len(resting), count)
        if name.upper() in attributes
        else np.tile(resting, (count, 1))
        for name, resting in _RESTING.items()
    ]
    if not all(np.isfinite(column).all() for column in columns):
        raise damaged("an instance's transform is not finite")
    return list(map(compose, *(column.tolist() for column in columns)))


def _indices(document: Document, listed: list[object]) -> list[int]:
    for index in listed:
        document.item("nodes", index)
    return list(map(whole, listed))


def _parents(document: Document) -> dict[int, int]:
    nodes, parents = document.items("nodes"), dict[int, int]()
    for index, node in enumerate(nodes):
        for child in _indices(document, node.get("children", [])):
            if parents.setdefault(child, index) != index:
                raise damaged(f"node {child} has two parents, so its nodes do not form a tree")
    reached: dict[int, int | None] = {}
    _walk(nodes, [index for index in range(len(nodes)) if index not in parents], reached)
    if len(reached) < len(nodes):
        raise damaged("its nodes form a cycle: one is its own ancestor")
    return parents


def _walk(nodes: list[Json], roots: list[int], tree: dict[int, int | None]) -> None:
    """Add the nodes under `roots` that `tree` lacks. No recursion, since a chain may be of any length."""
    pending: list[tuple[int, int | None]] = [(root, None) for root in reversed(roots)]
    while pending:
        index, parent = pending.pop()
        if index not in tree:
            tree[index] = parent
            pending += [(int(child), index) for child in reversed(nodes[index].get("children", []))]
