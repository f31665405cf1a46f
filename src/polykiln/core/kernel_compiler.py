"""Turns a kernel into an object file. The only module that imports Numba, and only when code is missing."""

from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
import numba
import numba.extending
import numpy as np
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from polykiln.core.arrays import Layout
from polykiln.core.kernels import structure_of
from polykiln.core.machine_code import MachineCode

# No fast-math: results must not depend on how the optimiser orders sums, and NaN checks must hold.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "no_rewrites": True,
}
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean, type(None): numba.void}
# These live in the interpreter and in Numba's extension modules, which a loaded kernel cannot reach.
_RUNTIME_PREFIXES = ("numba_", "NRT_", "Py", "_Py")


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A helper is only ever inlined, so it gets no machine code of its own, which each one above it would repeat."""

    def _finalize_final_module(self) -> None:
        whole: Any = self._final_module  # type: ignore[has-type]
        # Numba writes to these variables once it has compiled a function.
        variables = [str(each) for each in whole.global_variables if "NumbaEnv" in each.name]
        self._final_module = llvm.parse_assembly("\n".join(variables))
        super()._finalize_final_module()
        self._final_module = whole


class _HelperCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing_context: Any, target: Any, _: None, *others: Any) -> None:
        super().__init__(typing_context, target, _HelperLibrary(target.codegen(), "helper"), *others)


def helper_type(function: Callable[..., Any], *, emits_ir: bool) -> object:
    if emits_ir:
        helper = numba.extending.intrinsic(function)
        context = numba.core.registry.cpu_target.typing_context
        context.refresh()
        return context.resolve_value_type(helper)
    helper = numba.njit(function, forceinline=True, pipeline_class=_HelperCompiler, **_OPTIONS)
    _helpers.append(helper)
    return numba.typeof(helper)


_helpers: list[object] = []  # Numba's types refer to them only weakly


def compile_kernel(function: Callable[..., Any], parameters: list[Any], returns: Any) -> MachineCode:
    signature = _numba_type(returns)(*map(_numba_type, parameters))
    (compiled,) = numba.njit(signature, **_OPTIONS)(function).overloads.values()
    module = compiled.library._final_module
    needed = [f.name for f in module.functions if f.is_declaration and f.name.startswith(_RUNTIME_PREFIXES)]
    if needed:
        raise TypeError(f"the kernel {function.__name__} needs Numba's runtime: {', '.join(needed)}")
    _, _, (object_file, _) = compiled.library.serialize_using_object_code()
    return MachineCode(compiled.fndesc.llvm_func_name, object_file)


def _numba_type(hint: Any) -> Any:
    structure = structure_of(hint)
    if structure is None:
        return _SCALARS[hint]
    if isinstance(structure, Layout):
        return numba.types.Array(numba.from_dtype(np.dtype(structure.dtype)), structure.ndim, "C")
    return numba.types.BaseTuple.from_types([_numba_type(field) for field in structure.values()], hint)
