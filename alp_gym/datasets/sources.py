"""A user's list of sources and their prices."""

import difflib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.buyer.terms import MAX_ANSWERS, MAX_SOURCES, Source
from alp_gym.datasets.once import once_per_file
from alp_gym.support.errors import InputError
from alp_gym.support.money import MAX_DOLLARS, NANOS_PER_DOLLAR, to_nanos
from alp_gym.tables.ids import id_text, read_ids
from alp_gym.tables.names import cell_error, fold, listing, loose_key, normalise_answers, usual_column
from alp_gym.tables.numbers import parse_numbers
from alp_gym.tables.opening import opened

COLUMNS = ("source", "price", "max_answers", "trusted", "fee", "min_fee")
_YES, _NO = ("true", "yes", "y", "1", "x"), ("false", "no", "n", "0", "")


@dataclass(frozen=True, eq=False)
class SourceRow:
    source: Source
    stated: Mapping[str, Any]
    """The row's filled cells as they were given, under the names in `COLUMNS` and `extra`."""


def read_sources(sources: Any) -> tuple[Source, ...]:
    """From a list of dicts, a DataFrame or a file, with the `COLUMNS`, of which the first two are needed."""
    return tuple(row.source for row in read_source_rows(sources))


def read_source_rows(
    sources: Any, extra: tuple[str, ...] = (), *, needs_price: bool = True
) -> tuple[SourceRow, ...]:
    """`extra` names further columns, which the caller reads. Without `needs_price`, no price means 0."""
    return _read(sources, (*COLUMNS, *extra), needs_price)


@once_per_file
def _read(sources: Any, known: tuple[str, ...], needs_price: bool) -> tuple[SourceRow, ...]:
    with opened(sources, "sources", COLUMNS[: 1 + needs_price]) as frame:
        if not 1 <= len(frame) <= MAX_SOURCES:
            raise InputError(f"there must be 1 to {MAX_SOURCES} sources, not {len(frame):,}")
        _check_names(frame, known, are_keys=isinstance(sources, list | tuple))
        columns = {name: found for name in known if (found := usual_column(frame, [name])) is not None}
        if missing := [name for name in COLUMNS[: 1 + needs_price] if name not in columns]:
            raise InputError(f"there is no column {missing[0]!r}. The columns are: {listing(frame.columns)}")
        table = frame[list(columns.values())].set_axis(list(columns), axis=1)
        cells = table.reindex(columns=COLUMNS).astype(object).apply(id_text)
        cells.attrs = frame.attrs
        stated = [
            {name: cell for name, cell in row.items() if not _is_blank(cell)}
            for row in table.to_dict("records")
        ]
        return tuple(map(SourceRow, _sources(cells, needs_price), stated, strict=True))


def _check_names(frame: pd.DataFrame, known: tuple[str, ...], are_keys: bool) -> None:
    """A table may have columns of its owner's, such as notes, but none that looks like a misspelling."""
    keys, present = set(map(loose_key, known)), set(map(loose_key, frame.columns))
    for name in frame.columns:
        if loose_key(name) not in keys and (
            are_keys or difflib.get_close_matches(loose_key(name), keys - present, 1, 0.8)
        ):
            raise InputError(f"{name!r} is none of {', '.join(known)}")


def _is_blank(cell: Any) -> bool:
    return pd.api.types.is_scalar(cell) and (pd.isna(cell) or not str(cell).strip())


def _sources(cells: pd.DataFrame, needs_price: bool) -> list[Source]:
    names = read_ids(cells["source"], unique=False)
    if (repeats := names.map(fold).duplicated()).any():
        raise cell_error(names, repeats, "is the name of an earlier source too")
    prices = _nanos(cells["price"], None if needs_price else 0)
    shares = _numbers(cells["fee"], 0)
    if (wrong := (shares < 0) | (shares > 1)).any():
        raise cell_error(cells["fee"], wrong, "is not a share of the price from 0 to 1, such as 0.2 or 20%")
    most = _numbers(cells["max_answers"], 1)
    if (wrong := ~np.isin(most, range(1, MAX_ANSWERS + 1))).any():
        raise cell_error(cells["max_answers"], wrong, f"is not a whole number from 1 to {MAX_ANSWERS}")
    flags = normalise_answers(cells["trusted"])
    if (wrong := ~flags.isin(_YES + _NO)).any():
        raise cell_error(cells["trusted"], wrong, "is neither true nor false")
    rows = zip(names, prices, most, flags, shares, _nanos(cells["min_fee"], 0), strict=True)
    return [
        Source(name, price, int(count), flag in _YES, max(round(price * float(share)), least_fee))
        for name, price, count, flag, share, least_fee in rows
    ]


def _numbers(cells: pd.Series, default: float | None) -> np.ndarray:
    return parse_numbers(cells if default is None else cells.mask(cells == "", str(default))).to_numpy()


def _nanos(cells: pd.Series, default: float | None) -> list[int]:
    dollars = _numbers(cells, default)
    if (wrong := (dollars != 0) & ((dollars < 1 / NANOS_PER_DOLLAR) | (dollars > MAX_DOLLARS))).any():
        raise cell_error(cells, wrong, f"is neither 0 nor an amount from $0.000000001 to ${MAX_DOLLARS:,}")
    return [to_nanos(amount, str(cells.name), may_be_free=True) for amount in dollars.tolist()]
