"""Loops that Numba compiles. Loading it takes 0.4 s, so import such loops where they are used."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(loop: Callable[..., Any]) -> Any:
    """The loop as machine code, which runs on one core and without the interpreter's lock.

    It is compiled when an installation first calls it, and checks no bounds. Sums may be taken in
    any order, so that they use the processor's vectors.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc"}}
    try:
        return numba.njit(loop, cache=True, **options)
    except RuntimeError:  # No folder can be written, so each process compiles for itself.
        return numba.njit(loop, **options)
