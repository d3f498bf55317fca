"""What an episode is stored under. The key of a setting or an agent reads `identity@version`."""

import hashlib
import json
import os
from typing import Any, NamedTuple

import numpy as np

UNVERSIONED = "once"
"""Starts the version of an agent that declares none. Each run adds an ending of its own."""


class Key(NamedTuple):
    setting: str
    agent: str
    seed: int


def identity(key: str) -> str:
    return key.rpartition("@")[0]


def digest(*parts: Any) -> str:
    """The same on every machine for plain values."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def file_digest(path: str | os.PathLike[str]) -> str:
    with open(os.path.expanduser(path), "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "__qualname__"):
        return value.__qualname__
    if hasattr(value, "get_params"):
        return [type(value), value.get_params(deep=False)]
    return repr(value)
