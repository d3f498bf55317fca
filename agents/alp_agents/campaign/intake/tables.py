"""A user's table, from a file or a DataFrame, as text."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from alp_gym.support.errors import InputError
from alp_gym.tables import find_column, read_table
from alp_gym.tables.names import cell_error
from alp_gym.tables.reader import cells_as_text

Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@contextmanager
def opened(source: Source, columns_wanted: Iterable[str]) -> Iterator[pd.DataFrame]:
    """The table's cells as typed. An error about them gets the name of their file."""
    if isinstance(source, pd.DataFrame):
        cells = source.apply(cells_as_text).fillna("") if len(source) else source.astype(str)
        yield cells.rename(columns=str).reset_index(drop=True)
        return
    frame = read_table(source, as_text=True, columns_wanted=columns_wanted)
    try:
        yield frame
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def column(frame: pd.DataFrame, name: str) -> pd.Series:
    return frame[find_column(frame, name)].str.strip()


def new_ids(frame: pd.DataFrame, id_column: str) -> pd.Series:
    """The ids of items to add: none is empty or repeated."""
    if frame.empty:
        raise InputError("the table has no rows")
    ids = column(frame, id_column)
    if (ids == "").any():
        raise cell_error(ids, ids == "", "is no id. Every item needs one")
    if ids.duplicated().any():
        raise cell_error(ids, ids.duplicated(), "is the id of an earlier row too")
    return ids


def item_numbers(ids: pd.Series, known: pd.Series) -> pd.Series:
    """The item that each id stands for. `known` holds the campaign's ids, indexed by item."""
    positions = pd.Index(known).get_indexer(ids)
    if (unknown := positions < 0).any():
        lookalikes = known[known.str.lstrip("0").str.lower() == ids[unknown].iloc[0].lstrip("0").lower()]
        hint = f", though {lookalikes.iloc[0]!r} is. Ids must stay as typed" if len(lookalikes) else ""
        raise cell_error(ids, unknown, f"is not the id of an item in this campaign{hint}")
    return pd.Series(known.index[positions], index=ids.index)


def file_digests(source: Source) -> list[str]:
    """The hash of the file, or nothing for a DataFrame."""
    if isinstance(source, pd.DataFrame):
        return []
    with Path(source).expanduser().open("rb") as file:
        return [hashlib.file_digest(file, "sha256").hexdigest()]
