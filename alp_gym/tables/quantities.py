"""The ways in which a column of text can stand for numbers: plain, with a unit, as times or as flags."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from alp_gym.tables.names import cell_error
from alp_gym.tables.numbers import is_number, parse_numbers, tidy_cells
from alp_gym.tables.times import is_time, parse_times

_WITH_UNIT = r"^[+-]?[0-9][0-9., ]*?([^0-9\s.,]{1,12})$"
_FLAGS = {"true": 1.0, "false": 0.0, "": np.nan}


class Notation(NamedTuple):
    fits: Callable[[pd.Series], np.ndarray]
    """Which of some tidy cells are written in this way."""
    parse: Callable[[pd.Series], np.ndarray]


def notation_of(sample: pd.Series) -> Notation:
    """The one that fits the most of these tidy, filled cells."""
    notations = [Notation(is_number, _parse_plain)]
    if not is_number(sample).all():
        notations += [Notation(is_time, parse_times), Notation(is_flag, _parse_flags)]
        notations += map(_with_unit, units_in(sample).index[:1])
    return max(notations, key=lambda notation: notation.fits(sample).sum())


def units_in(sample: pd.Series) -> pd.Series:
    """How many cells end in each unit, the commonest first."""
    return sample[sample.str.match("[+-]?[0-9]")].str.extract(_WITH_UNIT)[0].value_counts()


def is_flag(text: pd.Series) -> np.ndarray:
    return text.isin(list(_FLAGS)).to_numpy(bool)


def _parse_plain(cells: pd.Series) -> np.ndarray:
    return parse_numbers(cells, allow_missing=True, any_scale=True).to_numpy()


def _parse_flags(cells: pd.Series) -> np.ndarray:
    text = tidy_cells(cells)
    if not is_flag(text).all():
        raise cell_error(cells, ~is_flag(text), "is neither true nor false")
    return text.map(_FLAGS).to_numpy(np.float64)


def _with_unit(unit: str) -> Notation:
    def amounts(text: pd.Series) -> pd.Series:
        return text.str.removesuffix(unit).str.rstrip()

    return Notation(
        lambda text: is_number(amounts(text)) & text.str.endswith(unit).to_numpy(bool),
        lambda cells: _parse_plain(amounts(tidy_cells(cells))),
    )
