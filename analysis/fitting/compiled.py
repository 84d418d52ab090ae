"""Compiles training kernels with numba. The daemon never imports this."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., object])


def compiled(kernel: Kernel) -> Kernel:
    """Compile on first call, and keep the machine code where there is somewhere to write it."""
    # Kernels see only finite numbers, and fastmath lets their minima and sums use SIMD.
    options = {"fastmath": True, "nogil": True, "error_model": "numpy"}
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(kernel))
    except RuntimeError:  # a read-only install with no writable home
        return cast(Kernel, numba.njit(**options)(kernel))
