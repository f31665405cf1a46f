"""Stores compiled kernels on disk, and loads them into this process."""

import contextlib
import functools
import hashlib
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from polykiln.core.files import user_cache_dir, write_whole

# Raise this when `kernel_compiler` changes the code that it emits.
_FORMAT_VERSION = 1
_DIGEST_BYTES = 32
_engines: list[Any] = []  # each owns the memory of one loaded kernel


class MachineCode(NamedTuple):
    symbol: str
    object_file: bytes


@functools.cache
def _llvm() -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@functools.cache
def folder() -> Path:
    """One folder per processor and compiler, since a home folder may be shared between machines."""
    import llvmlite

    llvm = _llvm()
    host = (llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    compiler = (_FORMAT_VERSION, llvmlite.__version__, sys.version_info[:2], os.environ.get("NUMBA_BOUNDSCHECK"))
    return user_cache_dir() / "kernels" / hashlib.sha256(repr((host, compiler)).encode()).hexdigest()[:16]


def is_stored(key: str) -> bool:
    return (folder() / key).exists()


def fetch(key: str) -> MachineCode | None:
    """None where the entry is missing or damaged."""
    try:
        stored = (folder() / key).read_bytes()
    except OSError:
        return None
    digest, body = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    if hashlib.sha256(body).digest() != digest:
        return None
    symbol, _, object_file = body.partition(b"\0")
    return MachineCode(symbol.decode(), object_file)


def store(key: str, code: MachineCode) -> None:
    body = code.symbol.encode() + b"\0" + code.object_file
    # A read-only home folder costs time, not the build.
    with contextlib.suppress(OSError):
        folder().mkdir(parents=True, exist_ok=True)
        write_whole(folder() / key, hashlib.sha256(body).digest() + body)


def load(code: MachineCode) -> int:
    """The address of the kernel's entry point."""
    llvm = _llvm()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    empty = llvm.parse_assembly("", llvm.create_context())
    engine = llvm.create_mcjit_compiler(empty, machine)
    engine.remove_module(empty)  # an engine must start with one, and compiling it would be most of the work
    engine.add_object_file(llvm.ObjectFileRef.from_data(code.object_file))
    engine.finalize_object()
    _engines.append(engine)
    return int(engine.get_function_address(code.symbol))
