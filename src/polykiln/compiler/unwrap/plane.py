"""Points of the plane as complex numbers, for which a rotation is a product."""

import math
from typing import Annotated, TypeAlias

import numpy as np

from polykiln.core.arrays import Array, Layout
from polykiln.core.kernels import inline

C128_1D: TypeAlias = Annotated[Array, Layout(np.complex128, 1)]


@inline
def inner(a: complex, b: complex) -> float:
    return a.real * b.real + a.imag * b.imag


@inline
def outer(a: complex, b: complex) -> float:
    """Positive where `b` points to the left of `a`."""
    return a.real * b.imag - a.imag * b.real


@inline
def scaled(a: complex, factor: float) -> complex:
    """Half the work of `a * factor`, which makes the factor complex first."""
    return complex(a.real * factor, a.imag * factor)


@inline
def direction(a: complex) -> complex:
    return scaled(a, 1.0 / math.sqrt(inner(a, a) + 1e-300))
