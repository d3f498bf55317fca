"""Dates, times of day and durations, as people write them."""

import numpy as np
import pandas as pd

from alp_gym.tables.names import cell_error
from alp_gym.tables.numbers import tidy_cells

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_TIME = r"(?:,?[ t][0-9]{1,2}:[0-9]{2}[0-9:.+ apmzutc-]*)?"
_YEAR_LAST = r"[0-9]{1,2}(?:/[0-9]{1,2}/(?:[0-9]{2}){1,2}|[.-][0-9]{1,2}[.-][0-9]{4})" + _TIME
_DATE = (
    rf"(?:[12][0-9]{{3}}[/.-][01]?[0-9][/.-][0-3]?[0-9]{_TIME}|{_YEAR_LAST}"
    rf"|(?:[0-9]{{1,2}}[ -]{_MONTH}[ -]|{_MONTH} [0-9]{{1,2}},? )[0-9]{{2,4}}{_TIME})"
)
_CLOCK = r"(?:([0-9]+) days?,? )?([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9]))?(\.[0-9]+)?(?: ?([ap])\.?m\.?)?"


def is_date(text: pd.Series) -> np.ndarray:
    return text.str.fullmatch(_DATE).to_numpy(bool)


def is_time(text: pd.Series) -> np.ndarray:
    return text.str.fullmatch(_CLOCK).to_numpy(bool)


def parse_times(cells: pd.Series) -> np.ndarray:
    """In seconds. Two parts are hours and minutes, unless the column has both a 59:30 and a 1:02:10."""
    text = tidy_cells(cells)
    if (wrong := ~is_time(text) & (text != "").to_numpy(bool)).any():
        raise cell_error(cells, wrong, "is not a time")
    codes, distinct = pd.factorize(text)
    parts = pd.Series(distinct, dtype=object).str.extract(_CLOCK)
    days, first, second, third, fraction = parts.iloc[:, :5].to_numpy(np.float64).T
    first = np.where(parts[5].isna(), first, first % 12 + 12 * (parts[5] == "p"))
    is_short = np.isnan(third)
    in_minutes = is_short & (first[is_short] > 24).any() & ~is_short.all()
    seconds = np.where(in_minutes, 60 * first + second, 3600 * first + 60 * second + np.nan_to_num(third))
    return (seconds + 86_400 * np.nan_to_num(days) + np.nan_to_num(fraction))[codes]


def parse_dates(cells: pd.Series) -> pd.Series:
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
    dates = pd.Series(pd.to_datetime(distinct, format="ISO8601", utc=True, errors="coerce").as_unit("us"))
    if (others := dates.isna().to_numpy() & np.asarray(distinct != "", dtype=bool)).any():
        spelt = pd.to_datetime(
            distinct[others], format="mixed", dayfirst=day_first, utc=True, errors="coerce"
        )
        dates[others] = spelt.as_unit("us")
    dates = dates.take(codes)
    if (wrong := dates.isna().to_numpy() & (text != "").to_numpy(bool)).any():
        raise cell_error(cells, wrong, "is not a date")
    return dates
