"""Numba's compiler, for the loops that NumPy cannot express."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit`, with the machine code kept on disk wherever Numba finds a folder that it can write to."""

    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # A read-only install, and no home folder.
            return njit(**options)(function)

    return compile_function
