"""A table that a user hands us as a file, a DataFrame or a list of dicts."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd

from alp_gym.support.errors import InputError
from alp_gym.tables.reader import read_table, with_named_index


@contextmanager
def opened(table: Any, what: str, columns_wanted: Iterable[Any] = ()) -> Iterator[pd.DataFrame]:
    """A file's cells as typed, or those in memory as they are. `what` says in an error what the table holds.

    An `InputError` from the body gets the name of the file, or else `what`.
    """
    if isinstance(table, str | os.PathLike):
        frame, what = read_table(table, as_text=True, columns_wanted=columns_wanted), str(table)
    elif isinstance(table, pd.DataFrame):
        frame = with_named_index(table)
    elif isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        frame = pd.DataFrame(list(table), index=range(1, len(table) + 1), dtype=object)
    else:
        raise InputError(f"{what} must be a file, a DataFrame or a list of dicts, not {table!r:.60}")
    try:
        yield frame
    except InputError as error:
        raise InputError(f"{what}: {error}") from None
