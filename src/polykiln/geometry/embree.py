"""Embree 4's C interface, from the library that the `embreex` wheel carries."""

import ctypes
import functools
import importlib.util
import mmap
import threading
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from polykiln.core.arrays import F32_2D, I32_2D
from polykiln.core.errors import PolykilnError
from polykiln.core.parallel import thread_count

# Where auditwheel and delvewheel, and delocate, put it, from the folder that holds the package.
_LIBRARY_PATTERNS = ("embreex.libs/*embree4*", "embreex/.dylibs/*embree4*")

_TRIANGLES, _INDEX_BUFFER, _VERTEX_BUFFER, _UINT3, _FLOAT3 = 0, 0, 1, 0x5003, 0x9003
_COMPACT, _ROBUST, _FILTERED = 2, 4, 8
_OUT_OF_MEMORY, _UNSUPPORTED_CPU = 4, 5
# The Morton builder is the fastest, and the only one whose tree, and so whose tie-breaks, ignore the thread count.
_MORTON_QUALITY, _SAH_QUALITY = 0, 1
# Leaves that index the vertices are slower to trace than leaves that copy them, but half the size.
COMPACT_FROM_TRIANGLES = 4_000_000

_POINTER, _ENUM, _SIZE = ctypes.c_void_p, ctypes.c_uint, ctypes.c_size_t
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "rtcNewDevice": (_POINTER, ctypes.c_char_p),
    "rtcReleaseDevice": (None, _POINTER),
    "rtcGetDeviceError": (_ENUM, _POINTER),
    "rtcNewGeometry": (_POINTER, _POINTER, _ENUM),
    "rtcSetGeometryBuildQuality": (None, _POINTER, _ENUM),
    "rtcSetSharedGeometryBuffer": (None, _POINTER, _ENUM, _ENUM, _ENUM, _POINTER, _SIZE, _SIZE, _SIZE),
    "rtcCommitGeometry": (None, _POINTER),
    "rtcAttachGeometry": (_ENUM, _POINTER, _POINTER),
    "rtcReleaseGeometry": (None, _POINTER),
    "rtcNewScene": (_POINTER, _POINTER),
    "rtcSetSceneFlags": (None, _POINTER, _ENUM),
    "rtcSetSceneBuildQuality": (None, _POINTER, _ENUM),
    "rtcCommitScene": (None, _POINTER),
    "rtcReleaseScene": (None, _POINTER),
}
_creating = threading.Lock()


@functools.cache
def _library() -> ctypes.CDLL:
    package = importlib.util.find_spec("embreex")
    folders = [Path(package.origin).parents[1]] if package and package.origin else []
    found = [path for folder in folders for pattern in _LIBRARY_PATTERNS for path in folder.glob(pattern)]
    if not found:
        raise PolykilnError("Embree's library is missing. Run: pip install --force-reinstall 'embreex==4.4.*'")
    library = ctypes.CDLL(str(found[0]))
    for name, (returns, *parameters) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = returns, parameters
    return library


@functools.cache
def address_of(function_name: str) -> int:
    return ctypes.cast(getattr(_library(), function_name), _POINTER).value or 0


class EmbreeScene:
    """Owns a committed scene, and keeps alive the arrays that Embree reads in place.

    A `FaceFilter` needs a scene that is `watertight` or `filtered`.
    """

    def __init__(self, positions: F32_2D, faces: I32_2D, *, watertight: bool = True, filtered: bool = False) -> None:
        self._quality = _MORTON_QUALITY if watertight else _SAH_QUALITY
        self._positions = _readable_past_end(np.ascontiguousarray(positions, np.float32))
        self._faces = np.require(faces, np.int32, ["C", "ALIGNED"])
        with _creating:
            embree = _library()
            # A device each: its thread limit is fixed at creation, and releasing it returns all of its memory.
            device = embree.rtcNewDevice(f"threads={thread_count()}".encode())
        if not device:
            _raise_any_error(None)
        self.handle: int = embree.rtcNewScene(device)
        weakref.finalize(self, _release, device, self.handle).atexit = False
        flags = _ROBUST * watertight | _FILTERED * (watertight or filtered)
        embree.rtcSetSceneFlags(self.handle, flags | _COMPACT * (len(faces) >= COMPACT_FROM_TRIANGLES))
        embree.rtcSetSceneBuildQuality(self.handle, self._quality)
        if len(faces):
            self._attach_triangles(device)
        embree.rtcCommitScene(self.handle)
        _raise_any_error(device)

    def _attach_triangles(self, device: int) -> None:
        embree = _library()
        geometry = embree.rtcNewGeometry(device, _TRIANGLES)
        embree.rtcSetGeometryBuildQuality(geometry, self._quality)
        for kind, element, rows in ((_VERTEX_BUFFER, _FLOAT3, self._positions), (_INDEX_BUFFER, _UINT3, self._faces)):
            embree.rtcSetSharedGeometryBuffer(geometry, kind, 0, element, rows.ctypes.data, 0, 12, len(rows))
        embree.rtcCommitGeometry(geometry)
        embree.rtcAttachGeometry(self.handle, geometry)
        embree.rtcReleaseGeometry(geometry)


def _raise_any_error(device: int | None) -> None:
    """The first that this thread has met on the device or, with none, in making one. Tracing never reports any."""
    error = _library().rtcGetDeviceError(device)
    if error == _OUT_OF_MEMORY:
        raise MemoryError
    if error == _UNSUPPORTED_CPU:
        raise PolykilnError("Embree cannot run on this processor.")
    if error or device is None:
        raise RuntimeError(f"Embree failed with error {error}")


def _release(device: int, scene: int) -> None:
    _library().rtcReleaseScene(scene)
    _library().rtcReleaseDevice(device)


def _readable_past_end(positions: F32_2D) -> F32_2D:
    """Embree loads each 12-byte vertex as 16 bytes, which is safe unless the last one ends a memory page."""
    end = positions.ctypes.data + positions.nbytes
    if positions.flags.aligned and end % mmap.PAGESIZE:
        return positions
    return np.concatenate([positions, np.zeros((1, 3), np.float32)])[:-1]
