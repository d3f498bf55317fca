"""Matching column names and answers, however they were typed."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.support.errors import InputError

_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+([.,][0-9]+)?")


def fold(text: Any) -> str:
    """The form in which texts compare equal whatever their case, spacing and Unicode spelling."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).casefold().split())


def name_key(name: Any) -> str:
    return fold(name).replace(" ", "")


def listing(values: Iterable[Any], most: int = 60) -> str:
    shown = [repr(str(value)[:60]) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def cell_error(cells: pd.Series, wrong: Any, problem: str) -> InputError:
    """The error that names the first of the cells where `wrong` is true."""
    positions = np.flatnonzero(wrong)
    value = cells.iloc[positions[0]]
    shown = "an empty cell" if pd.isna(value) or not str(value).strip() else repr(str(value)[:60])
    others = f" ({len(positions):,} such rows)" if len(positions) > 1 else ""
    return InputError(f"row {cells.index[positions[0]]}, column {cells.name!r}: {shown} {problem}{others}")


def find_column(frame: pd.DataFrame, name: Any) -> Any:
    """The column called `name`: exactly, or else ignoring case and spaces if that leaves only one."""
    matches = [column for column in frame.columns if column == name]
    matches = matches or [column for column in frame.columns if name_key(column) == name_key(name)]
    if len(matches) > 1:
        raise InputError(f"column {name!r} could be any of {listing(matches)}")
    if not matches:
        raise InputError(f"there is no column {name!r}. The columns are: {listing(frame.columns)}")
    return matches[0]


def loose_key(name: Any) -> str:
    """One spelling for `max_answers`, `Max answers` and `max-answers`."""
    return re.sub("[_-]", "", name_key(name))


def usual_column(frame: pd.DataFrame, names: Iterable[str]) -> Any:
    """The column that has the first of these names to occur, or None."""
    for name in names:
        if matches := [column for column in frame.columns if loose_key(column) == loose_key(name)]:
            return find_column(frame, matches[0] if len(matches) == 1 else name)
    return None


def normalise_answer(answer: Any) -> str:
    """One spelling per answer or class: `Yes`, `yes ` and `yes.` give "yes", 1 and `1.0` give "1".

    A missing answer gives "".
    """
    if pd.isna(answer):
        return ""
    text = fold(answer).replace("−", "-")
    text = text.rstrip(".") or text
    if _PLAIN_NUMBER.fullmatch(text):
        whole, _, fraction = text.replace(",", ".").partition(".")
        fraction = fraction.rstrip("0")
        return str(Decimal(f"{whole}.{fraction}"))
    return text


def normalise_answers(answers: pd.Series) -> pd.Series:
    """`normalise_answer` for a whole column."""
    codes, distinct = pd.factorize(answers)
    spellings = np.array([*map(normalise_answer, distinct.tolist()), ""], dtype=object)
    return pd.Series(spellings[codes], index=answers.index, name=answers.name)
