"""Ids: of items, sources and workers."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.items import Rows
from alp_gym.tables.names import cell_error, normalise_answer


def id_text(cells: pd.Series) -> pd.Series:
    """Without the spaces round them, and "" where missing. Letter case and leading zeros tell ids apart."""
    if pd.api.types.is_float_dtype(cells):  # One gap makes pandas turn a column of 7s into 7.0s.
        return cells.astype("string").str.removesuffix(".0").fillna("")
    return cells.astype("string").str.strip().fillna("")


def read_ids(cells: pd.Series, *, unique: bool) -> pd.Series:
    ids = id_text(cells)
    if (missing := ids == "").any():
        raise cell_error(cells, missing, "is not an id")
    if unique and (repeats := ids.duplicated()).any():
        first_row = (ids == ids[repeats].iloc[0]).idxmax()
        raise cell_error(cells, repeats, f"repeats the id in row {first_row}")
    return ids


def match_ids(cells: pd.Series, known: Iterable[Any]) -> Rows:
    """Each cell's position among the `known` ids, which are distinct text, or -1.

    An id that was retyped, as `7` or `7.0` for `007` or in another letter case, counts where only one fits.
    """
    index = pd.Index(known)
    codes, distinct = pd.factorize(id_text(cells))
    positions = index.get_indexer(distinct)
    if (unmatched := positions < 0).any():
        lookalikes = pd.Series(np.arange(len(index)), index.map(normalise_answer))
        lookalikes = lookalikes[~lookalikes.index.duplicated(keep=False)]
        positions[unmatched] = lookalikes.reindex(distinct[unmatched].map(normalise_answer), fill_value=-1)
    return positions[codes].astype(np.int64)
