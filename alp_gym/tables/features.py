"""Items from a table or a matrix."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from alp_gym.items import LARGEST, Column, Items, check_kinds
from alp_gym.support.errors import InputError
from alp_gym.tables.columns import Feature, read_categories, read_feature
from alp_gym.tables.kinds import guess_kind, is_named_as_id, numbers_are_ids
from alp_gym.tables.limits import MAX_CELLS, MAX_ROWS, MAX_SPARSE_COLUMNS, check_limit, check_shape
from alp_gym.tables.names import find_column, listing

_HOW = "with `kinds` or --kind"
_SPARSE_FROM_COLUMNS = 200
_SPARSE_UP_TO_SHARE = 0.1


class IdColumnWarning(UserWarning):
    """A column was left out because it identifies items instead of describing them."""


def items_from_frame(
    frame: pd.DataFrame, exclude: Iterable[Any] = (), *, kinds: Any = None, embed: Any = False
) -> Items:
    """The items in a table, typed or all text. Id columns are left out too, with a warning.

    `kinds` states what some columns hold, by name: each is one of `KINDS`. With `embed`, which is True or a
    model's name or folder, each text column gains a column of vectors.
    """
    _check_frame(frame)
    stated = {find_column(frame, name): kind for name, kind in check_kinds(kinds).items()}
    stated |= {find_column(frame, name): "id" for name in exclude}
    features, ids = {}, []
    for name, cells in frame.items():
        if stated.get(name) == "id":
            continue
        try:
            kind = stated.get(name) or guess_kind(cells)
            if kind != "id":
                features[name] = read_feature(cells, kind, is_stated=name in stated)
        except InputError as error:
            raise InputError(f"{error}. Correct it, exclude the column, or state its kind {_HOW}") from None
        if kind == "id" or (
            kind == "number" and name not in stated and numbers_are_ids(name, features[name].numbers)
        ):
            ids.append(name)

    if features.keys() <= set(ids):  # Unique words or numbers are then the items themselves.
        unnamed = [name for name in ids if not is_named_as_id(name)]
        features = {name: features.get(name) or read_feature(frame[name], "text") for name in unnamed}
        ids = [name for name in ids if name not in features]
    if not features:
        raise InputError(f"no column is left to learn from. The columns are: {listing(frame.columns)}")
    if ids:
        message = (
            f"left out as ids, since each row has its own value: {listing(ids)}. "
            f"Exclude them to hide this. To keep one, state its kind {_HOW}"
        )
        warnings.warn(message, IdColumnWarning, stacklevel=2)
    features = {name: feature for name, feature in features.items() if name not in ids}
    items = _assemble(features | _embedded(features, embed) if embed else features, len(frame))
    dtypes = frame.dtypes.to_dict()
    return replace(items, columns=tuple(_typed(each, dtypes.get(each.name, "")) for each in items.columns))


def _typed(column: Column, dtype: Any) -> Column:
    if column.kind == "category" and getattr(dtype, "ordered", False):
        codes = read_categories(dtype.categories.to_series(), column.categories).numbers
        column = replace(column, order=tuple(pd.unique(codes[codes >= 0].astype(int)).tolist()))
    return replace(column, dtype=str(dtype))


def items_like(frame: pd.DataFrame, columns: Iterable[Column], sparse: bool = False) -> Items:
    """New rows, with the kinds, category codes and model of earlier items. Other columns are ignored."""
    _check_frame(frame)
    features: dict[Any, Feature] = {}
    for column in columns:
        if column.model:
            features |= _embedded({column.embeds: features[column.embeds]}, column.model)
            continue
        cells = frame[find_column(frame, column.name)]
        if column.kind == "category":
            feature = read_categories(cells, column.categories)
        else:
            feature = read_feature(cells, column.kind, is_stated=True)
        if column.kind == "vector" and feature.numbers.shape[1] != column.width:
            if feature.numbers.size:
                raise InputError(
                    f"column {column.name!r} must hold lists of {column.width} numbers, as before"
                )
            feature = Feature("vector", np.full((len(frame), column.width), np.nan))
        features[column.name] = feature
    return _assemble(features, len(frame), sparse)


def _embedded(features: dict[Any, Feature], embed: Any) -> dict[Any, Feature]:
    """The words stay too, since the two together learn faster than either."""
    from alp_gym.tables.embedding import embed_texts, pin_model

    texts: dict[Any, Any] = {
        name: feature.original for name, feature in features.items() if feature.kind == "text"
    }
    if not texts:
        raise InputError(
            f"there is no text to embed among {listing(features)}. State a column as text {_HOW}"
        )
    model = pin_model(embed)
    return {
        f"{name} (embedded)": Feature("vector", embed_texts(cells, model), embeds=name, model=model)
        for name, cells in texts.items()
    }


def _check_frame(frame: pd.DataFrame) -> None:
    check_shape(*frame.shape)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"more than one column is called {listing(repeated)}. Give each its own name")
    if not len(frame):
        raise InputError("the table has no rows")


def items_from_matrix(
    matrix: Any, exclude: Iterable[Any] = (), *, kinds: Any = None, embed: Any = False
) -> Items:
    """The items in an array, a list of rows or of texts, or a sparse matrix."""
    exclude = list(exclude)
    if isinstance(matrix, list) and matrix and isinstance(matrix[0], dict):
        return items_from_frame(pd.DataFrame(matrix), exclude, kinds=kinds, embed=embed)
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
            return items_from_frame(pd.DataFrame(matrix).infer_objects(), exclude, kinds=kinds, embed=embed)

    if _is_mostly_zero(matrix) and not (kinds or embed):
        width = matrix.shape[1]
        if unknown := [name for name in exclude if not (str(name).isdecimal() and int(name) < width)]:
            raise InputError(f"there is no column {unknown[0]!r}. The columns are 0 to {width - 1}")
        values = _as_sparse(
            matrix[:, np.delete(np.arange(width), list(map(int, exclude)))] if exclude else matrix
        )
        return Items(values, np.zeros(values.shape[1], dtype=bool))
    check_shape(*matrix.shape)
    return items_from_frame(
        pd.DataFrame(matrix.toarray() if sparse.issparse(matrix) else matrix, copy=False),
        exclude,
        kinds=kinds,
        embed=embed,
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


def _assemble(features: dict[Any, Feature], rows: int, sparse: bool | None = None) -> Items:
    blocks = [feature.numbers.reshape(rows, -1) for feature in features.values()]
    widths = [block.shape[1] for block in blocks]
    check_shape(rows, sum(widths))
    starts = np.cumsum([0, *widths]).tolist()
    columns = tuple(
        Column(name, feature.kind, start, width, feature.categories, feature.embeds, feature.model)
        for (name, feature), start, width in zip(features.items(), starts, widths, strict=False)
    )
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(np.concatenate([block.T for block in blocks], dtype=np.float32).T)
    np.clip(values, -LARGEST, LARGEST, out=values)
    values.flags.writeable = False
    categorical = np.repeat([column.kind == "category" for column in columns], widths)
    originals = {name: feature.original for name, feature in features.items() if feature.original is not None}
    if _is_mostly_zero(values) and not categorical.any() if sparse is None else sparse:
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
