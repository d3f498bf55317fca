"""Digests of a user's live objects: their code, and the weights and files that the code refers to.

A pickle will not do: it names a function without its code, and its bytes differ between processes.
"""

from __future__ import annotations

import hashlib
import inspect
import io
import os
import sys
import threading
import types
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from alp_bench.keys.sources import OUR_PACKAGES, code_digest, digest, file_digest, is_own

STATELESS = (io.IOBase, type(threading.Lock()), type(threading.RLock()), types.GetSetDescriptorType)
BOOKKEEPING = (
    "_abc_impl",
    "__doc__",
    "__slotnames__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "__annotations__",
)


def object_digest(value: Any) -> str:
    """Equal only for objects that act alike. One that cannot be looked into gets a new digest each time."""
    try:
        return digest(_Describer().describe(value))
    except (TypeError, RecursionError):
        return digest(uuid.uuid4().hex)


class _Describer:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[int, Any]] = {}
        self._modules: dict[str, str] = {}

    def describe(self, value: Any) -> Any:
        if isinstance(value, str | os.PathLike):
            return [str(value), file_digest(Path(value))] if os.path.isfile(value) else str(value)
        if value is None or value is ... or isinstance(value, int | float | complex):
            return [repr(value)]
        if isinstance(value, bytes | bytearray):
            return [hashlib.sha256(value).hexdigest()]
        if isinstance(value, set | frozenset):
            return sorted(map(object_digest, value))
        if type(value) is tuple:
            return [self.describe(each) for each in value]
        if id(value) in self._seen:
            return self._seen[id(value)][0]
        self._seen[id(value)] = (len(self._seen), value)  # Kept alive, so that its id is not given out again.
        return [self.describe(part) for part in self._parts(value)]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) is list:
            return value
        if type(value) in (dict, types.MappingProxyType):
            return list(value.items())
        if isinstance(value, np.ndarray):
            return [
                str(value.dtype),
                value.shape,
                value.tolist() if value.dtype == object else value.tobytes(),
            ]
        if isinstance(value, STATELESS):
            return [type(value).__name__]
        if isinstance(value, types.CodeType):
            return [value.co_code, value.co_consts, value.co_names]
        if isinstance(value, types.ModuleType):
            names = vars(value).items() if is_own(value.__name__) else ()
            return [self._origin(value.__name__), *(pair for pair in names if not pair[0].startswith("__"))]
        if isinstance(value, type):
            members = vars(value).items() if is_own(value.__module__) else ()
            kept = [pair for pair in members if pair[0] not in BOOKKEEPING]
            return [self._origin(value.__module__), value.__qualname__, value.__bases__, *kept]
        if isinstance(value, types.FunctionType):
            return self._function_parts(value)
        return self._instance_parts(value)

    def _function_parts(self, function: types.FunctionType) -> list[Any]:
        module = function.__module__ or "builtins"
        parts: list[Any] = [
            self._origin(module),
            function.__qualname__,
            inspect.getclosurevars(function).nonlocals,
        ]
        if is_own(module):
            used = [function.__globals__.get(name, _own_module(name)) for name in _names(function.__code__)]
            parts += [
                function.__code__,
                function.__defaults__,
                function.__kwdefaults__,
                vars(function),
                *used,
            ]
        return parts

    def _instance_parts(self, value: Any) -> list[Any]:
        if isinstance(value, types.MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, property):
            return [value.fget]
        if hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        if type(value).__module__.startswith("torch") and hasattr(value, "detach"):
            return [value.detach().cpu().double().numpy()]
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return [reduced]
        return [type(value), *(list(part) if isinstance(part, Iterator) else part for part in reduced)]

    def _origin(self, module: str) -> str:
        """What stands for a module's code: a digest of its source or, for a library, its version."""
        if module not in self._modules:
            package = module.partition(".")[0]
            is_library = package not in OUR_PACKAGES and not is_own(module)
            version = getattr(sys.modules.get(package), "__version__", "")
            self._modules[module] = f"{module} {version if is_library else code_digest(module)}"
        return self._modules[module]


def _own_module(name: str) -> types.ModuleType | None:
    """For a module that a function imports in its body."""
    return sys.modules[name] if name in sys.modules and is_own(name) else None


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)
