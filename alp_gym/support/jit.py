"""How kernels are compiled: serial, without the GIL, and cached on disk."""

import contextlib
import functools
import hashlib
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize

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
    compiled: Any = numba.njit(**_OPTIONS)(function)
    # No cache folder may be writable, not even the user's.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return compiled


def part(function: Callable[..., Any]) -> Any:
    """A piece of a kernel, inlined wherever it is called."""
    return numba.njit(**_OPTIONS, **_PART_OPTIONS)(function)


class _Cache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self._cache_file)


class _CheckedFiles:
    """Numba's files of one kernel. A full disk or a damaged file costs a compilation, and nothing else."""

    def __init__(self, files: Any) -> None:
        self._files, self.flush = files, files.flush

    def load(self, key: Any) -> Any:
        try:
            stored_key, checksum, code = self._files.load(key)
            # After a failed or a simultaneous save, the index can point to another signature's code.
            return pickle.loads(code) if (stored_key, checksum) == (key, zlib.crc32(code)) else None
        except Exception:  # Unpickling damaged bytes can raise anything.
            return None

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        checked = key, zlib.crc32(code), code
        with contextlib.suppress(OSError):
            try:
                self._files.save(key, checked)
            except Exception:  # The index may be damaged.
                self.flush()
                self._files.save(key, checked)


@functools.cache
def _folder_digest(folder: Path) -> str:
    paths = [*sorted(folder.glob("*.py")), Path(__file__), Path(__file__).with_name("lanes.py")]
    sources = [path.read_bytes() for path in paths]
    compiled = [source for source in sources if b"alp_gym.support.jit" in source or b"numba" in source]
    return hashlib.sha256(b"".join(compiled)).hexdigest()[:8]
