"""Telling what one column holds, and turning it into numbers."""

from __future__ import annotations

import datetime
import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from alp_gym.support.errors import InputError
from alp_gym.tables.limits import MAX_CATEGORIES, check_limit
from alp_gym.tables.names import cell_error, normalise_answer
from alp_gym.tables.numbers import is_number, parse_numbers, tidy_cells

UNSPACED = "\u3040-\u30ff\u3400-\u9fff\u0e00-\u0e7f"
"""Scripts that put no spaces between words: Japanese, Chinese and Thai."""

_SAMPLE_CELLS = 2000
_FEW_VALUES = 20
_DAY_ZERO = pd.Timestamp("1899-12-30", tz="UTC")  # As in spreadsheets, so that their serial numbers agree.
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = r"(?:,?[ t][0-9]{1,2}:[0-9]{2}[0-9:.+ apmzutc-]*)?"
_YEAR_LAST = r"[0-9]{1,2}(?:/[0-9]{1,2}/(?:[0-9]{2}){1,2}|[.-][0-9]{1,2}[.-][0-9]{4})" + _TIME
_DATE = (
    rf"(?:[12][0-9]{{3}}[/.-][01]?[0-9][/.-][0-3]?[0-9]{_TIME}|{_YEAR_LAST}"
    rf"|(?:[0-9]{{1,2}}[ -]{_MONTH}[ -]|{_MONTH} [0-9]{{1,2}},? )[0-9]{{2,4}}{_TIME})"
)
_VECTOR = r"\[[0-9e.,+\s-]+\]"


@dataclass(frozen=True)
class Feature:
    kind: Literal["number", "category", "date", "text", "vector"]
    numbers: np.ndarray
    """One per row, or a row each for vectors (and of length 0 for text)."""
    categories: tuple[Any, ...] = ()
    original: np.ndarray | None = None


def read_feature(cells: pd.Series) -> Feature:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _categories(cells)
    if types.is_complex_dtype(cells):
        raise InputError(f"column {cells.name!r} holds complex numbers. Split it into two real columns")
    if types.is_numeric_dtype(cells):
        return Feature("number", parse_numbers(cells, allow_missing=True).to_numpy())
    if types.is_timedelta64_dtype(cells):
        return Feature("number", cells.dt.total_seconds().to_numpy())

    sample = cells.iloc[:: max(1, len(cells) // _SAMPLE_CELLS)].dropna()
    if len(sample) and isinstance(sample.iloc[0], list | tuple | np.ndarray):
        return _vectors(cells)
    if len(sample) and all(isinstance(cell, datetime.date) for cell in sample):
        return _days(pd.to_datetime(cells, utc=True))
    text = tidy_cells(sample)
    if (text == "").all():  # A rarely filled column can slip through the sample.
        text = tidy_cells(cells)
    return _read_strings(cells, text[text != ""])


def _read_strings(cells: pd.Series, sample: pd.Series) -> Feature:
    def mostly(matches: Any) -> bool:
        # Among a few values, an odd one is a category ("3+"). Among many it is a mistake, to be named.
        return bool(matches.all() or (matches.mean() >= 0.9 and sample.nunique() > _FEW_VALUES))

    if mostly(is_number(sample)):
        return Feature("number", parse_numbers(cells, allow_missing=True).to_numpy())
    if mostly(sample.str.fullmatch(_DATE)):
        return _days(_parse_dates(cells))
    if sample.str.fullmatch(_VECTOR).all():
        return _vectors(cells)
    if sample.isin(["true", "false"]).all():
        flags = tidy_cells(cells).map({"true": 1.0, "false": 0.0, "": np.nan})
        if flags.count() == (tidy_cells(cells) != "").sum():
            return Feature("number", flags.to_numpy(np.float64))
    if unit := re.fullmatch(r"[+-]?[0-9][0-9., ]*?( ?[^0-9\s.,]{1,12})", sample.iloc[0]):
        amounts = sample.str.removesuffix(unit[1])
        if sample.str.endswith(unit[1]).all() and is_number(amounts).all():
            return read_feature(tidy_cells(cells).str.removesuffix(unit[1]))

    words = sample.map(lambda cell: len(re.findall(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+", cell))).mean()
    distinct = sample.nunique()
    if (words >= 2 and distinct > len(sample) / 2) or (words >= 4 and distinct > _FEW_VALUES):
        return as_text(cells)
    return _categories(cells)


def as_text(cells: pd.Series) -> Feature:
    texts = cells.astype("string").fillna("").to_numpy(object)
    return Feature("text", np.empty((len(cells), 0)), original=texts)


def _categories(cells: pd.Series) -> Feature:
    """Codes follow the sorted spellings, so they say nothing about the order of the rows."""
    codes, found = pd.factorize(cells.map(str, na_action="ignore") if cells.dtype == object else cells)
    check_limit(len(found), MAX_CATEGORIES, f"categories in column {cells.name!r}")
    typed = found.tolist()
    keys = [normalise_answer(value) for value in typed]
    first_spellings = dict(zip(reversed(keys), reversed(typed), strict=True))
    code_of = {key: code for code, key in enumerate(sorted(set(keys) - {""}))}
    numbers = np.array([*(code_of.get(key, np.nan) for key in keys), np.nan])[codes]
    return Feature("category", numbers, tuple(first_spellings[key] for key in code_of))


def _parse_dates(cells: pd.Series) -> pd.Series:
    text = tidy_cells(cells)
    year_last = text.str.fullmatch(_YEAR_LAST).to_numpy(bool)
    day_first = False
    if year_last.any():
        first, second = (
            text[year_last].str.replace(r"^([0-9]+).([0-9]+).*", group, regex=True).astype(int)
            for group in (r"\1", r"\2")
        )
        if first.max() <= 12 and second.max() <= 12 and (first != second).any():
            raise cell_error(
                cells, year_last, "could have the day or the month first. Write it as 2024-01-31"
            )
        day_first = first.max() > 12

    codes, distinct = pd.factorize(text.str.upper())
    dates = pd.Series(pd.to_datetime(distinct, format="ISO8601", utc=True, errors="coerce")).dt.as_unit("us")
    if (others := dates.isna().to_numpy() & np.asarray(distinct != "", dtype=bool)).any():
        spelt = pd.to_datetime(
            distinct[others], format="mixed", dayfirst=day_first, utc=True, errors="coerce"
        )
        dates[others] = spelt.as_unit("us")
    dates = dates.take(codes)
    if (wrong := dates.isna().to_numpy() & (text != "").to_numpy(bool)).any():
        raise cell_error(cells, wrong, "is not a date")
    return dates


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
