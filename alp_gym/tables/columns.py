"""Turning one column of a known kind into numbers."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from alp_gym.items import Kind
from alp_gym.support.errors import InputError
from alp_gym.tables.limits import MAX_CATEGORIES, check_limit
from alp_gym.tables.names import cell_error, listing, normalise_answer
from alp_gym.tables.numbers import tidy_cells
from alp_gym.tables.quantities import notation_of
from alp_gym.tables.times import is_date, parse_dates

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
"""Scripts that put no spaces between words: Japanese, Chinese and Thai."""

_SAMPLE_CELLS = 2000
_DAY_ZERO = pd.Timestamp("1899-12-30", tz="UTC")  # As in spreadsheets, so that their serial numbers agree.
MOST_PLACEHOLDERS = 5


class UnreadCellsWarning(UserWarning):
    """Some cells in a column of numbers or dates hold something else, and count as missing."""


@dataclass(frozen=True)
class Feature:
    kind: Kind
    numbers: np.ndarray
    """One per row, or a row each for vectors (and of length 0 for text)."""
    categories: tuple[Any, ...] = ()
    original: np.ndarray | None = None
    embeds: Any = None
    model: str = ""


def sample_of(cells: pd.Series) -> pd.Series:
    """Filled cells from all over the column."""
    return cells.iloc[:: max(1, len(cells) // _SAMPLE_CELLS)].dropna()


def tidy_sample(cells: pd.Series) -> pd.Series:
    text = tidy_cells(sample_of(cells))
    if (text == "").all():  # A rarely filled column can slip through the sample.
        text = tidy_cells(cells)
    return text[text != ""]


def read_feature(cells: pd.Series, kind: Kind, *, is_stated: bool = False) -> Feature:
    """Where the user has stated the kind, cells of another kind count as missing."""
    if kind == "category":
        return read_categories(cells)
    if kind == "vector":
        return _vectors(cells)
    if kind == "text":
        texts = cells.astype("string").fillna("").to_numpy(object)
        return Feature("text", np.empty((len(cells), 0)), original=texts)
    if kind == "date":
        if types.infer_dtype(cells) in ("datetime64", "datetime", "date"):
            return _days(pd.to_datetime(cells, utc=True))
        return _days(_parsed(cells, parse_dates, is_date, is_stated))
    if types.is_complex_dtype(cells):
        raise InputError(f"column {cells.name!r} holds complex numbers. Split it into two real columns")
    if types.is_numeric_dtype(cells):
        return Feature("number", cells.to_numpy(np.float64, na_value=np.nan))
    if types.is_timedelta64_dtype(cells):
        return Feature("number", cells.dt.total_seconds().to_numpy())
    notation = notation_of(tidy_sample(cells))
    return Feature("number", _parsed(cells, notation.parse, notation.fits, is_stated))


def _parsed(
    cells: pd.Series, parse: Callable[[pd.Series], Any], fits: Callable[[pd.Series], Any], is_stated: bool
) -> Any:
    """A few words that each recur, such as `pending`, stand for no value. A lone one may be a mistake."""
    try:
        return parse(cells)
    except InputError:
        text = tidy_cells(cells)
        filled = (text != "").to_numpy(bool)
        is_odd = filled & ~fits(text)
        odd = text[is_odd].value_counts()
        are_placeholders = (
            len(odd) <= MOST_PLACEHOLDERS and (odd > 1).all() and not odd.index.str.contains("[0-9]").any()
        )
        if odd.empty or (len(odd) > 1 and odd.sum() == filled.sum()) or not (is_stated or are_placeholders):
            raise
    parsed = parse(cells.mask(is_odd))
    message = f"in column {cells.name!r}, {odd.sum():,} cells count as missing: {listing(odd.index, 5)}"
    warnings.warn(message, UnreadCellsWarning, stacklevel=2)
    return parsed


def read_categories(cells: pd.Series, known: Sequence[Any] | None = None) -> Feature:
    """Codes follow the sorted spellings, so they say nothing about the order of the rows.

    With `known` categories, the codes are theirs, and any other cell is missing.
    """
    codes, found = pd.factorize(cells.map(str, na_action="ignore") if cells.dtype == object else cells)
    check_limit(len(found), MAX_CATEGORIES, f"categories in column {cells.name!r}")
    typed = found.tolist()
    keys = [normalise_answer(value) for value in typed]
    if known is None:
        first_spellings = dict(zip(reversed(keys), reversed(typed), strict=True))
        spellings = {key: first_spellings[key] for key in sorted(set(keys) - {""})}
    else:
        spellings = {normalise_answer(category): category for category in known}
    code_of = {key: code for code, key in enumerate(spellings)}
    numbers = np.array([*(code_of.get(key, np.nan) for key in keys), np.nan])[codes]
    return Feature("category", numbers, tuple(spellings.values()))


def _days(dates: pd.Series) -> Feature:
    days = (dates.dt.as_unit("us") - _DAY_ZERO) / pd.Timedelta(days=1)
    return Feature(
        "date", days.to_numpy(np.float64, na_value=np.nan), original=dates.dt.tz_localize(None).to_numpy()
    )


def _vector(cell: Any) -> np.ndarray:
    if isinstance(cell, str):
        cell = cell.strip().strip("[]").replace(",", " ").split()
    return (
        np.empty(0) if types.is_scalar(cell) and pd.isna(cell) else np.asarray(cell, dtype=np.float32).ravel()
    )


def _vectors(cells: pd.Series) -> Feature:
    try:
        vectors = [_vector(cell) for cell in cells]
    except (TypeError, ValueError) as error:
        raise InputError(f"column {cells.name!r} holds lists that are not all numbers: {error}") from None
    lengths = np.array([len(vector) for vector in vectors])
    width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    if (wrong := (lengths != width) & (lengths > 0)).any():
        raise cell_error(cells.map(str), wrong, f"is not a list of {width} numbers, as the others are")
    missing = np.full(width, np.nan, dtype=np.float32)
    return Feature("vector", np.stack([vector if len(vector) else missing for vector in vectors]))
