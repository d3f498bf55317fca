"""Numbers as people and spreadsheets write them."""

from contextlib import suppress

import numpy as np
import pandas as pd

from alp_gym.tables.names import cell_error

# Spellings of "no value" in a column of numbers or dates, with the errors that spreadsheets show.
_MISSING = r"|\?|-+|[–—.]|na|n/a|nan|<na>|nat|null|none|missing|unknown|tb[ad]|#[a-z/0]+[!?]?"
_CURRENCY = "us\\$|[$€£¥₹]|usd|eur|gbp|chf"


def _number_pattern(point: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} '’][0-9]{{3}})+)"
    return rf"[+-]?(?:(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)"


_WITH_POINT = _number_pattern(".", ",")
_WITH_COMMA = _number_pattern(",", ".")
POINT_AND_THREE_DIGITS = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}"
EITHER_MARK = "?"
"""The `decimal_mark` of a file in which a point may well set off thousands."""


def tidy_cells(cells: pd.Series) -> pd.Series:
    """The cells as trimmed lower-case text, with "" for every spelling of a missing value."""
    text = cells.astype("string[pyarrow]").fillna("")
    unusual = text.str.contains(r"[^ -~]").to_numpy(bool)
    if unusual.any():
        text = text.mask(
            unusual, text[unusual].str.normalize("NFKC").str.replace("−", "-").reindex_like(text)
        )
    text = text.str.strip().str.lower()
    return text.mask(text.str.fullmatch(f"(?:{_MISSING})"), "")


def _bare(text: pd.Series) -> pd.Series:
    """Without units, and with an accountant's (12.50), 12.50- and $ - as -12.50 and 0."""
    bare = text.str.replace(rf" *(?:{_CURRENCY}) *| ?%(\)?)$", r"\1", regex=True)
    if (bare.str.endswith(")") | bare.str.endswith("-")).any():
        bare = bare.str.replace(r"^\( ?([0-9.].*?) ?\)$|^([0-9.].*)-$", r"-\1\2", regex=True).replace(
            "-", "0"
        )
    return bare


def is_number(text: pd.Series) -> np.ndarray:
    """Which of some tidy cells hold a number."""
    return _bare(text).str.fullmatch(f"(?:{_WITH_POINT}|{_WITH_COMMA})").to_numpy(bool)


def parse_numbers(cells: pd.Series, *, allow_missing: bool = False, any_scale: bool = False) -> pd.Series:
    """The cells as floats. Takes decimal commas, thousands separators, one currency, and percentages.

    Anything else raises an error that names the row, the column and the value. So does a missing or
    infinite value, without `allow_missing`. With `any_scale`, a doubt that scales all cells alike is none.
    """
    if pd.api.types.is_numeric_dtype(cells):
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
    else:
        numbers = _parse_text(cells, any_scale)
    if not allow_missing and not np.isfinite(numbers).all():
        raise cell_error(cells, ~np.isfinite(numbers), "is not a number")
    return pd.Series(numbers, index=cells.index, name=cells.name)


def _parse_text(cells: pd.Series, any_scale: bool) -> np.ndarray:
    # `read_table` notes the mark that the rest of the file uses.
    decimal_mark = cells.attrs.get("decimal_mark")
    if decimal_mark in (None, "."):
        with suppress(ValueError):  # Most columns are plain, and need none of the searches below.
            plain = cells.astype("string[pyarrow]").replace("", None).astype("float64[pyarrow]")
            return plain.to_numpy(np.float64, na_value=np.nan)
    text = tidy_cells(cells.reset_index(drop=True))
    bare = _bare(text)
    filled = (text != "").to_numpy(bool)
    with_point = bare.str.fullmatch(_WITH_POINT).to_numpy(bool)
    with_comma = bare.str.fullmatch(_WITH_COMMA).to_numpy(bool)
    if (wrong := filled & ~with_point & ~with_comma).any():
        raise cell_error(cells, wrong, "is not a number")
    _check_one_currency(cells, text[text != bare])

    only_point, only_comma = with_point & ~with_comma, with_comma & ~with_point
    if only_point.any() and only_comma.any():
        rarer = min(only_comma, only_point, key=np.sum)
        raise cell_error(cells, rarer, "has another decimal mark than the rest of its column")
    if decimal_mark in (None, EITHER_MARK) and text.str.contains(r"^[-(]?[$£]").any():
        decimal_mark = "."
    if only_comma.any() or (decimal_mark == "," and not only_point.any()):
        bare = bare.str.replace(".", "", regex=False).str.replace(",", ".")
    elif decimal_mark != "." and not only_point.any():
        if (has_comma := bare.str.contains(",").to_numpy(bool)).any():
            raise cell_error(cells, has_comma, "is ambiguous: write it with a decimal point or with no comma")
        has_point = bare.str.fullmatch(POINT_AND_THREE_DIGITS).to_numpy(bool)
        if decimal_mark == EITHER_MARK and has_point.any() and not (any_scale and has_point[filled].all()):
            problem = "is ambiguous: drop a point that sets off thousands, or add a 0 after a decimal"
            raise cell_error(cells, has_point, problem)
    digits = bare.str.replace("[, '’]", "", regex=True).mask(~filled)
    numbers = digits.astype("float64[pyarrow]").to_numpy(np.float64, na_value=np.nan)
    return np.where(text.str.contains("%", regex=False).to_numpy(bool), numbers / 100, numbers)


def _check_one_currency(cells: pd.Series, marked: pd.Series) -> None:
    signs = marked.str.replace(r"[0-9.,+'’ ()-]", "", regex=True)
    signs = signs[signs != ""].replace({"us$": "$", "usd": "$", "eur": "€"})
    if signs.nunique() > 1:
        others = np.isin(np.arange(len(cells)), signs.index[signs != signs.iloc[0]])
        raise cell_error(cells, others, f"is not in {signs.iloc[0]}, as the cells above it are")
