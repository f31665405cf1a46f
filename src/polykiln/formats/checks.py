"""Limits and refusals that all readers share. `read_scene` adds the file's name to each."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from polykiln.core.arrays import Array
from polykiln.core.errors import PolykilnError
from polykiln.core.scene import Scene

# Instances count. At three corners a triangle, every index still fits an int32.
MAX_TRIANGLES = 250_000_000
MAX_VERTICES = 3 * MAX_TRIANGLES
MAX_NODES = 1_000_000


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """`faults_named`, for a file that must hold something."""
    with faults_named(path):
        if path.is_dir():
            raise PolykilnError("it is a folder. Name one file in it.")
        if path.stat().st_size == 0:
            raise PolykilnError("it is empty. Export it again.")
        yield


@contextlib.contextmanager
def faults_named(path: Path) -> Iterator[None]:
    """Every failure within becomes one line that names the file, once."""
    try:
        with np.errstate(all="ignore"):
            yield
    except PolykilnError as error:
        raise PolykilnError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from None
    except (FileNotFoundError, NotADirectoryError):
        raise PolykilnError(f"{path}: there is no such file. Check the path.") from None
    except OSError as error:
        raise PolykilnError(f"{path}: it cannot be read: {error.strerror}. Check its path and permissions.") from None


def damaged(cause: str) -> PolykilnError:
    return PolykilnError(f"{cause}. Export it again.")


def cut_short(promised: int, found: int, things: str) -> PolykilnError:
    return damaged(f"the header promises {promised:,} {things} but the file ends after {found:,}")


def no_faces(vertex_count: int) -> PolykilnError:
    if vertex_count == 0:
        return PolykilnError("it holds no faces. Export it again with the mesh selected.")
    return PolykilnError(
        f"it holds {vertex_count:,} points but no faces. Mesh a point cloud first, for example in MeshLab."
    )


def check_size(*, triangles: int = 0, vertices: int = 0) -> None:
    for count, limit, things in ((triangles, MAX_TRIANGLES, "triangles"), (vertices, MAX_VERTICES, "vertices")):
        if count > limit:
            raise PolykilnError(
                f"it claims {count:,} {things}, and the limit is {limit:,}. If that count is true, split the model."
            )


def check_node_count(count: int) -> None:
    if count > MAX_NODES:
        raise PolykilnError(f"it has {count:,} nodes and instances, and the limit is {MAX_NODES:,}. Split it.")


def check_indices(indices: Array, count: int, thing: str = "vertex", *, first: int = 0) -> None:
    """`first` is the number that the file's format gives to row 0."""
    for index in (indices.min(), indices.max()) if indices.size else ():
        if not 0 <= index < count:
            raise damaged(f"an index is out of range: a face uses {thing} {float(index) + first:,.0f} of {count:,}")
    if indices.dtype.kind == "f" and (indices != np.floor(indices)).any():
        raise damaged(f"a {thing} index is not a whole number")


def quoted(text: str) -> str:
    """Text from a file, made fit for a one-line message."""
    shown = text if len(text) <= 120 else f"{text[:40]}...{text[-77:]}"
    return "'" + "".join(letter if letter.isprintable() else " " for letter in shown) + "'"


def check_transforms(scene: Scene) -> None:
    if not (np.abs(scene.scene_from_nodes()) <= np.finfo(np.float32).max).all():
        raise damaged("a node's transform is too large to be real")
