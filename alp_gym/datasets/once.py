"""Reading an unchanged file only once in a process."""

import os
from collections.abc import Callable, Hashable
from functools import lru_cache, wraps
from pathlib import Path
from typing import Any


def once_per_file[Result](read: Callable[..., Result]) -> Callable[..., Result]:
    """Remember results where the first argument is a path. The other arguments must be hashable."""

    @lru_cache(maxsize=8)
    def remembered(path: Path, version: Hashable, *arguments: Hashable) -> Result:
        return read(path, *arguments)

    @wraps(read)
    def reading(table: Any, *arguments: Hashable) -> Result:
        if not isinstance(table, str | os.PathLike) or not (path := Path(table).expanduser()).is_file():
            return read(table, *arguments)
        status = path.stat()
        version = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        return remembered(path, version, *arguments)

    return reading
