"""CPU kernels: compiled by Numba once, then run from stored machine code without importing it.

Importing Numba and opening its own cache takes 0.8 s, a third of a whole build.

A `@kernel` is called from Python and releases the GIL. Its annotations are its signature: `int`, `float`,
`bool`, the types in `core.arrays`, and `NamedTuple`s of those. It returns nothing, an `int` or a `float`.
An `@inline` helper is called from kernels only, and takes and returns anything that Numba can type.
Neither allocates: the caller passes outputs and scratch space, which also spares them reference counting.
"""

import ctypes
import functools
import hashlib
import threading
import types
import typing
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numpy as np

from polykiln.core import machine_code
from polykiln.core.arrays import Layout

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_SCALARS: dict[object, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}
_preparing = threading.RLock()


class Inline:
    """A helper that Numba meets while it compiles a kernel."""

    def __init__(self, function: Callable[..., Any], *, emits_ir: bool = False) -> None:
        self.function = function
        self.emits_ir = emits_ir

    @functools.cached_property
    def _numba_type_(self) -> object:
        from polykiln.core import kernel_compiler

        return kernel_compiler.helper_type(self.function, emits_ir=self.emits_ir)

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


def inline(function: Function) -> Function:
    return cast(Function, Inline(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper written as for `numba.extending.intrinsic`."""
    return Inline(function, emits_ir=True)


class Kernel(Generic[Parameters, Result]):
    def __init__(self, function: Callable[Parameters, Result]) -> None:
        self.function = function
        self.name = f"{function.__module__}.{function.__name__}"
        self._native: Any = None

    @functools.cached_property
    def _hints(self) -> dict[str, Any]:
        return _hints(self.function)

    @functools.cached_property
    def _packers(self) -> list["_Packer"]:
        return [_packer(f"{self.name}({name})", hint) for name, hint in self._hints.items() if name != "return"]

    @functools.cached_property
    def key(self) -> str:
        """Changes with the kernel, and with every helper, constant and type that it reaches."""
        reached = "\n".join(_describe(self.function, set())) + _describe_hints(self._hints)
        return f"{self.name}-{hashlib.sha256(reached.encode()).hexdigest()[:16]}"

    def is_compiled(self) -> bool:
        return machine_code.is_stored(self.key)

    def prepare(self) -> None:
        """Load the stored machine code, compiling it first if there is none."""
        with _preparing:
            if self._native is not None:
                return
            parameters = [hint for name, hint in self._hints.items() if name != "return"]
            code = machine_code.fetch(self.key)
            if code is None:
                from polykiln.core import kernel_compiler

                code = kernel_compiler.compile_kernel(self.function, parameters, self._hints["return"])
                machine_code.store(self.key, code)
            words = [word for hint in parameters for word in _word_types(hint)]
            # Numba's calling convention: a status comes back, and two leading pointers take the result and the error.
            prototype = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, *words)
            self._native = prototype(machine_code.load(code))

    def pack(self, arguments: tuple[Any, ...], *, skip: int = 0) -> list[Any]:
        """Machine words for the parameters after the first `skip`. The caller keeps `arguments` alive."""
        words: list[Any] = []
        for packer, value in zip(self._packers[skip:], arguments, strict=True):
            words += packer(value)
        return words

    def call_packed(self, *words: Any) -> Result:
        if self._native is None:
            self.prepare()
        returned = _SCALARS.get(self._hints["return"])
        result, error = (returned or ctypes.c_int64)(), ctypes.c_void_p()
        if self._native(ctypes.byref(result), ctypes.byref(error), *words) not in (0, -2):  # a value, or None
            raise RuntimeError(f"the kernel {self.name} raised an error")
        return cast(Result, result.value if returned else None)

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        if keywords:
            raise TypeError(f"{self.name} takes positional arguments only")
        return self.call_packed(*self.pack(arguments))


KERNELS: list[Kernel[..., Any]] = []


def kernel(function: Callable[Parameters, Result]) -> Kernel[Parameters, Result]:
    declared = Kernel(function)
    KERNELS.append(declared)
    return declared


@functools.cache
def _hints(owner: Any) -> dict[str, Any]:
    return typing.get_type_hints(owner, include_extras=True)


def structure_of(hint: Any) -> Layout | dict[str, Any] | None:
    """An array's layout, a `NamedTuple`'s fields, or None for a scalar."""
    if hint in _SCALARS or hint is type(None):
        return None
    return _hints(hint) if hasattr(hint, "_fields") else cast(Layout, hint.__metadata__[0])


def _word_types(hint: Any) -> list[Any]:
    structure = structure_of(hint)
    if structure is None:
        return [_SCALARS[hint]]
    if isinstance(structure, Layout):
        return [ctypes.c_int64] * (5 + 2 * structure.ndim)
    return [word for field in structure.values() for word in _word_types(field)]


_Packer = Callable[[Any], Sequence[Any]]


def _packer(where: str, hint: Any) -> _Packer:
    """Packing holds the GIL, so all that depends on the type alone is settled here, once."""
    structure = structure_of(hint)
    if structure is None:
        return lambda value: (hint(value),)
    if isinstance(structure, Layout):
        dtype, ndim = np.dtype(structure.dtype), structure.ndim

        def pack_array(value: Any) -> Sequence[Any]:
            if value.dtype != dtype or value.ndim != ndim or not value.flags.c_contiguous:
                raise TypeError(f"{where} takes a contiguous {structure}, not {value.dtype}{value.shape}")
            return 0, 0, value.size, value.itemsize, value.ctypes.data, *value.shape, *value.strides

        return pack_array
    members = [_packer(f"{where}.{name}", field) for name, field in structure.items()]
    return lambda value: [word for packer, member in zip(members, value, strict=True) for word in packer(member)]


def _describe_hints(hints: dict[str, Any]) -> str:
    structures = {name: structure_of(hint) or hint for name, hint in hints.items()}
    return repr({name: _describe_hints(s) if isinstance(s, dict) else s for name, s in structures.items()})


def _describe(function: Any, seen: set[object]) -> Iterator[str]:
    if function in seen:
        return
    seen.add(function)
    yield repr(function.__defaults__)
    pending = [function.__code__]
    while pending:
        code = pending.pop()
        pending += [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
        constants = [constant for constant in code.co_consts if not isinstance(constant, types.CodeType)]
        yield repr((code.co_code, code.co_names, constants))
        for name in code.co_names:
            value = function.__globals__.get(name)
            if isinstance(value, Inline):
                yield from _describe(value.function, seen)
            elif isinstance(value, np.ndarray):
                yield repr((value.dtype, value.shape, value.tobytes()))
            elif isinstance(value, int | float | tuple | np.generic):
                yield repr(value)
            elif isinstance(value, type):
                yield repr(getattr(value, "_fields", None))
