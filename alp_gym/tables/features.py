"""Items from a table or a matrix."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from alp_gym.items import LARGEST, Column, Items
from alp_gym.support.errors import InputError
from alp_gym.tables.columns import Feature, as_text, read_feature
from alp_gym.tables.limits import MAX_CELLS, MAX_ROWS, MAX_SPARSE_COLUMNS, check_limit, check_shape
from alp_gym.tables.names import find_column, listing

_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|key)|id[\W_].*|index|idx|row|no\.?|nr\.?|#|unnamed: \d+)|.*[a-z](Id|ID)"
)
_ROWS_TO_TELL_AN_ID = 20
_ID_DISTINCT_SHARE = 0.9
_SPARSE_FROM_COLUMNS = 200
_SPARSE_UP_TO_SHARE = 0.1


class IdColumnWarning(UserWarning):
    """A column was left out because it identifies items instead of describing them."""


def items_from_frame(frame: pd.DataFrame, exclude: Iterable[Any] = ()) -> Items:
    """The items in a table, typed or all text. Id columns are left out too, with a warning."""
    check_shape(*frame.shape)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"more than one column is called {listing(repeated)}. Give each its own name")
    if not len(frame):
        raise InputError("the table has no rows")
    excluded = {find_column(frame, name) for name in exclude}
    try:
        features = {name: read_feature(cells) for name, cells in frame.items() if name not in excluded}
    except InputError as error:
        raise InputError(f"{error}. Correct it, or exclude the column") from None

    ids = [name for name, feature in features.items() if _is_id(name, feature)]
    if len(ids) == len(features):  # Unique words or numbers are then the items themselves.
        ids = [name for name in ids if _ID_NAME.fullmatch(str(name))]
        features |= {name: as_text(frame[name]) for name in features if features[name].kind == "category"}
    if len(ids) == len(features):
        raise InputError(f"no column is left to learn from. The columns are: {listing(frame.columns)}")
    if ids:
        message = (
            f"left out as ids, since each row has its own value: {listing(ids)}. Exclude them to hide this"
        )
        warnings.warn(message, IdColumnWarning, stacklevel=2)
    return _assemble({name: feature for name, feature in features.items() if name not in ids}, len(frame))


def items_from_matrix(matrix: Any, exclude: Iterable[Any] = ()) -> Items:
    """The items in an array, a list of rows or of texts, or a sparse matrix."""
    exclude = list(exclude)
    if isinstance(matrix, list) and matrix and isinstance(matrix[0], dict):
        return items_from_frame(pd.DataFrame(matrix), exclude)
    if sparse.issparse(matrix):
        check_limit(matrix.shape[0], MAX_ROWS, "rows")
        check_limit(matrix.shape[1], MAX_SPARSE_COLUMNS, "columns")
        check_limit(matrix.nnz, MAX_CELLS, "cells")
        matrix = sparse.csr_matrix(matrix, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    else:
        matrix = _as_array(matrix)
        if matrix.dtype.kind not in "biuf":
            return items_from_frame(pd.DataFrame(matrix).infer_objects(), exclude)

    if _is_mostly_zero(matrix):
        width = matrix.shape[1]
        if unknown := [name for name in exclude if not (str(name).isdecimal() and int(name) < width)]:
            raise InputError(f"there is no column {unknown[0]!r}. The columns are 0 to {width - 1}")
        values = _as_sparse(
            matrix[:, np.delete(np.arange(width), list(map(int, exclude)))] if exclude else matrix
        )
        return Items(values, np.zeros(values.shape[1], dtype=bool))
    check_shape(*matrix.shape)
    return items_from_frame(
        pd.DataFrame(matrix.toarray() if sparse.issparse(matrix) else matrix, copy=False), exclude
    )


def _as_array(matrix: Any) -> np.ndarray:
    if isinstance(matrix, np.ma.MaskedArray):
        matrix = np.ma.filled(matrix.astype(float), np.nan)
    # As objects, a list of texts is not padded to its longest, and rows of mixed types keep their numbers.
    array = np.array(matrix, dtype=object) if isinstance(matrix, list | tuple) else np.asarray(matrix)
    if array.ndim not in (1, 2):
        raise InputError(f"X must have a row per item and a column per feature, not the shape {array.shape}")
    check_limit(len(array), MAX_ROWS, "rows")
    check_limit(array.size, MAX_CELLS, "cells")
    return array[:, None] if array.ndim == 1 else array


def _is_id(name: Any, feature: Feature) -> bool:
    named = bool(_ID_NAME.fullmatch(str(name)))
    numbers, rows = feature.numbers, len(feature.numbers)
    if feature.kind == "text":
        return named
    if feature.kind not in ("number", "category") or not (named or rows >= _ROWS_TO_TELL_AN_ID):
        return False
    if feature.kind == "category":
        return len(feature.categories) >= _ID_DISTINCT_SHARE * rows
    if (numbers != numbers.round())[~np.isnan(numbers)].any():
        return False
    if named:  # From 2**53 on, floats no longer tell ids apart.
        return len(pd.unique(numbers)) >= _ID_DISTINCT_SHARE * rows or numbers.max() >= 2**53
    # A counter, perhaps shuffled or with gaps: no number repeats, where a measurement would repeat often.
    with np.errstate(invalid="ignore"):
        repeats_by_chance = rows**2 / (2 * (np.ptp(numbers) + 1))
    return repeats_by_chance >= 10 and len(pd.unique(numbers)) == rows


def _assemble(features: dict[Any, Feature], rows: int) -> Items:
    blocks = [feature.numbers.reshape(rows, -1) for feature in features.values()]
    widths = [block.shape[1] for block in blocks]
    check_shape(rows, sum(widths))
    starts = np.cumsum([0, *widths]).tolist()
    columns = tuple(
        Column(name, feature.kind, start, width, feature.categories)
        for (name, feature), start, width in zip(features.items(), starts, widths, strict=False)
    )
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(np.concatenate([block.T for block in blocks], dtype=np.float32).T)
    np.clip(values, -LARGEST, LARGEST, out=values)
    values.flags.writeable = False
    categorical = np.repeat([column.kind == "category" for column in columns], widths)
    originals = {name: feature.original for name, feature in features.items() if feature.original is not None}
    if _is_mostly_zero(values) and not categorical.any():
        return Items(_as_sparse(values), categorical, columns, originals)
    return Items(values, categorical, columns, originals)


def _is_mostly_zero(matrix: Any) -> bool:
    """Storage follows from the content alone, so a sparse matrix and its dense copy give one episode."""
    rows, columns = matrix.shape
    if columns < _SPARSE_FROM_COLUMNS:
        return False
    return (
        matrix.nnz if sparse.issparse(matrix) else np.count_nonzero(matrix)
    ) <= _SPARSE_UP_TO_SHARE * rows * columns


def _as_sparse(matrix: Any) -> sparse.csr_matrix:
    values = sparse.csr_matrix(matrix)
    values.data = values.data.astype(np.float64).clip(-LARGEST, LARGEST).astype(np.float32)
    return values
