"""Telling what a column holds, where the user has not said."""

import datetime
import re
from collections import Counter
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from alp_gym.items import Kind
from alp_gym.tables.columns import MOST_PLACEHOLDERS, UNSPACED, sample_of, tidy_sample
from alp_gym.tables.names import cell_error
from alp_gym.tables.numbers import tidy_cells
from alp_gym.tables.quantities import is_flag, notation_of, units_in
from alp_gym.tables.times import is_date

_FEW_VALUES = 20
_MOST_UNITS = 6
_FIGURE = r"(?:^|[^\w]|usd|eur|gbp|chf)[0-9]|^[+-]?inf"
_VECTOR = r"\[[0-9e.,+\s-]+\]"
_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+")
_ADDRESS = r"(?:[a-z]+://|www\.).+"
_FILE_NAME = r".*\.(?:jpe?g|png|gif|tiff?|bmp|webp|dcm|wav|mp[34]|flac|ogg|avi|mov|txt|pdf|npy)"
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*|index|idx|row([\W_]?(no|num|number))?|no\.?|nr\.?|#"
    r"|unnamed: \d+)|.*[a-z](Id|ID)"
)
_RANK_NAME = re.compile("rank|position|^place", re.IGNORECASE)
_ROWS_TO_TELL_AN_ID = 20
_ID_DISTINCT_SHARE = 0.9


def guess_kind(cells: pd.Series) -> Kind | Literal["id"]:
    """Ids that are numbers show only once they are read: see `numbers_are_ids`."""
    if types.is_numeric_dtype(cells) or types.is_timedelta64_dtype(cells):
        return "number"
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _kind_of_words(cells, tidy_sample(cells))
    typed = sample_of(cells)
    if len(typed) and isinstance(typed.iloc[0], list | tuple | np.ndarray):
        return "vector"
    if len(typed) and all(isinstance(cell, datetime.date) for cell in typed):
        return "date"

    sample = tidy_sample(cells)
    if len(sample) and is_flag(sample).all():
        return "number" if is_flag(tidy_cells(cells)).all() else "category"
    if sample.empty or sample.str.contains(_FIGURE).any():
        if _is_mostly(sample, notation_of(sample).fits(sample)):
            return "number"
        if _is_mostly(sample, is_date(sample)):
            return "date"
        if sample.str.fullmatch(_VECTOR).all():
            return "vector"
        _refuse_mixed_units(cells, sample)
    if _is_prose(sample):
        return "id" if is_named_as_id(cells.name) else "text"
    return _kind_of_words(cells, sample)


def is_named_as_id(name: Any) -> bool:
    return bool(_ID_NAME.fullmatch(str(name)))


def numbers_are_ids(name: Any, numbers: np.ndarray) -> bool:
    """Whole numbers that are named as an id and hardly repeat, or that count the rows."""
    rows, is_named = len(numbers), is_named_as_id(name)
    if not is_named and (rows < _ROWS_TO_TELL_AN_ID or _RANK_NAME.search(str(name))):
        return False
    if (numbers != numbers.round())[~np.isnan(numbers)].any():
        return False
    if is_named:  # From 2**53 on, floats no longer tell ids apart.
        return len(pd.unique(numbers)) >= _ID_DISTINCT_SHARE * rows or numbers.max() >= 2**53
    with np.errstate(invalid="ignore"):
        steps = np.diff(numbers)
        # A counter may have gaps. A sorted measurement that lay as densely would often repeat.
        repeats_by_chance = rows**2 / (2 * (np.ptp(numbers) + 1))
    return bool(repeats_by_chance >= 10 and ((steps > 0).all() or (steps < 0).all()))


def _is_mostly(sample: pd.Series, fits: np.ndarray) -> bool:
    """Among a few values, an odd one is a category ("3+"). Among many it is a placeholder or a mistake."""
    if fits.all():
        return True
    is_near = fits.mean() >= 0.9 or sample[~fits].nunique() <= MOST_PLACEHOLDERS
    return is_near and sample[fits].nunique() > _FEW_VALUES


def _refuse_mixed_units(cells: pd.Series, sample: pd.Series) -> None:
    units = units_in(sample)
    # Seats and flats, such as 12A, have a letter but no unit.
    is_code = units.index.str.fullmatch("[a-z]").all() and "a" in units
    are_amounts = 1 < len(units) <= _MOST_UNITS and units.sum() >= 0.9 * len(sample) and not is_code
    if are_amounts and sample.nunique() > max(_FEW_VALUES, len(sample) / 2):
        text = tidy_cells(cells)
        is_other = (text != "").to_numpy(bool) & ~notation_of(sample).fits(text)
        raise cell_error(cells, is_other, f"is not in {units.index[0]!r}, the column's commonest unit")


def _is_prose(sample: pd.Series) -> bool:
    counts = sample.value_counts()
    distinct = len(counts)
    if sample.str.fullmatch(_ADDRESS).mean() > 0.5 and not are_file_names(sample):
        return distinct > max(_FEW_VALUES, len(sample) / 2)
    words = np.average([len(_WORD.findall(cell)) for cell in counts.index.tolist()], weights=counts.tolist())
    return bool((words >= 2 and distinct > len(sample) / 2) or (words >= 4 and distinct > _FEW_VALUES))


def _kind_of_words(cells: pd.Series, sample: pd.Series) -> Kind | Literal["id"]:
    is_named = is_named_as_id(cells.name)
    if len(cells) < _ROWS_TO_TELL_AN_ID and not is_named:
        return "category"
    if sample.nunique() <= len(sample) / 2 or cells.nunique() < _ID_DISTINCT_SHARE * len(cells):
        return "category"
    are_codes = sample.str.contains("[0-9]").mean() > 0.5 and not _share_words(sample)
    return "id" if is_named or are_codes or are_file_names(sample) else "text"


def are_file_names(sample: pd.Series) -> bool:
    return bool(sample.str.fullmatch(_FILE_NAME).mean() > 0.9)


def _share_words(sample: pd.Series) -> bool:
    """Whether some word is in a fair share of the cells but not in all, so that it could be learned from."""
    counts = Counter(word for cell in sample for word in set(re.findall(r"[^\W\d_]{3,}", cell)))
    least = max(4, len(sample) / 100)
    return any(
        least <= count <= len(sample) - least and word.strip("abcdef") for word, count in counts.items()
    )
