"""How kernels are compiled: serial, without the GIL, and cached on disk."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

# Without Numba's runtime a kernel cannot allocate, and pays for no reference count either.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_PART_OPTIONS: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}

# Casts for kernels, where mixing the two kinds makes a float, and an unsigned index is quicker.
signed: Any = np.int64
unsigned: Any = np.uint64


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled entry point. Its caller allocates every array."""
    # Numba's cache misses an edit to a callee in another file, so name it after the whole folder.
    function.__qualname__ += "_" + _folder_digest(Path(function.__code__.co_filename).parent)
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No cache folder is writable, not even the user's.
        return numba.njit(**_OPTIONS)(function)


def part(function: Callable[..., Any]) -> Any:
    """A piece of a kernel, inlined wherever it is called."""
    return numba.njit(**_OPTIONS, **_PART_OPTIONS)(function)


@functools.cache
def _folder_digest(folder: Path) -> str:
    paths = [*sorted(folder.glob("*.py")), Path(__file__).with_name("lanes.py")]
    sources = [path.read_bytes() for path in paths]
    compiled = [source for source in sources if b"alp_gym.support.jit" in source or b"numba" in source]
    return hashlib.sha256(b"".join(compiled)).hexdigest()[:8]
