"""A user's table as text, whether it came as a file or not."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from alp_gym.tables import find_column
from alp_gym.tables.opening import opened
from alp_gym.tables.reader import cells_as_text

type Table = str | os.PathLike[str] | pd.DataFrame | Sequence[Mapping[str, Any]]


@contextmanager
def opened_as_text(table: Table, what: str, columns_wanted: Iterable[str]) -> Iterator[pd.DataFrame]:
    with opened(table, what, columns_wanted) as frame:
        if path_of(table) is None:
            frame = frame.apply(cells_as_text).fillna("") if len(frame) else frame.astype(str)
            frame = frame.rename(columns=str)
        yield frame if frame.index.is_unique else frame.reset_index(drop=True)


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame[find_column(frame, name)].str.strip()


def path_of(table: Table) -> Path | None:
    return Path(table).expanduser() if isinstance(table, str | os.PathLike) else None


def file_digests(table: Table) -> list[str]:
    """The hash of the file, if it is one."""
    if (path := path_of(table)) is None:
        return []
    with path.open("rb") as file:
        return [hashlib.file_digest(file, "sha256").hexdigest()]


def as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
