"""A task from a user's own data: finding the target, and making its classes 0 and 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.items import Labels, Task
from alp_gym.support.errors import InputError
from alp_gym.tables.features import items_from_frame, items_from_matrix
from alp_gym.tables.limits import MAX_ROWS, check_limit, check_shape
from alp_gym.tables.names import (
    cell_error,
    find_column,
    listing,
    name_key,
    normalise_answer,
    normalise_answers,
)

_TARGET_NAMES = ("target", "label", "class", "y")
_NO_CLASS = ("", "?", "na", "n/a", "#n/a", "nan", "null")


def task_from_memory(dataset: Any, target: Any, positives: Sequence[Any], exclude: Sequence[Any]) -> Task:
    if isinstance(dataset, pd.DataFrame):
        return task_from_frame(dataset, target, positives, exclude)
    if not isinstance(dataset, tuple | list) or len(dataset) != 2:
        raise InputError(
            f"dataset must be a name, a path, a pandas DataFrame or (X, y), not a {type(dataset).__name__}"
        )
    if target is not None:
        raise InputError(f"target={target!r} names a column of a table. With (X, y), y is the target")

    features, classes = dataset
    if np.ndim(classes) == 0 or np.shape(classes)[1:] not in ((), (1,)):
        raise InputError(f"y must hold one class per row, not have the shape {np.shape(classes)}")
    check_limit(len(classes), MAX_ROWS, "rows")
    flat = np.array(classes, dtype=object) if isinstance(classes, list | tuple) else np.asarray(classes)
    labels = _binary_labels(pd.Series(flat.ravel(), name="y"), positives)
    if isinstance(features, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(features)
        name = getattr(classes, "name", None)
        if isinstance(name, str) and name in frame and name not in exclude and frame[name].equals(classes):
            raise InputError(f"X still holds the target column {name!r}. Drop it or exclude it")
        items = items_from_frame(frame, exclude)
    else:
        items = items_from_matrix(features, exclude)
    if len(items) != len(labels):
        raise InputError(f"X has {len(items):,} rows and y has {len(labels):,}")
    return Task(items, labels)


def task_from_frame(
    frame: pd.DataFrame, target: Any, positives: Sequence[Any], exclude: Sequence[Any]
) -> Task:
    check_shape(*frame.shape)
    column = _obvious_target(frame, exclude) if target is None else find_column(frame, target)
    labels = _binary_labels(frame[column], positives)
    return Task(items_from_frame(frame, [column, *exclude]), labels)


def _obvious_target(frame: pd.DataFrame, exclude: Sequence[Any]) -> Any:
    excluded = {find_column(frame, name) for name in exclude}
    named = [column for column in frame if name_key(column) in _TARGET_NAMES and column not in excluded]
    if len(named) != 1:
        raise InputError(f"name the column of labels as `target`. The columns are: {listing(frame.columns)}")
    return find_column(frame, named[0])


def _binary_labels(cells: pd.Series, positives: Sequence[Any]) -> Labels:
    if not len(cells):
        raise InputError("the table has no rows")
    classes = normalise_answers(cells)
    wanted = [normalise_answer(positive) for positive in positives]
    if (missing := classes.isin(set(_NO_CLASS) - set(wanted))).any():
        raise cell_error(cells, missing, "is no class. Every row needs its true label")

    found = _in_order(classes.unique())
    if len(found) == 1:
        raise InputError(f"the target {cells.name!r} has only one class, {found[0]!r}; a task needs two")
    if len(found) > 2 and not wanted:
        raise InputError(
            f"the target {cells.name!r} has {len(found):,} classes: {listing(found, 20)}. "
            "Tasks are binary, so name one as `positive`"
        )
    # A column of true and false has the classes 1 and 0 as well, and the other way round.
    synonyms = {"true": "1", "false": "0", "1": "true", "0": "false"}
    wanted = [name if name in found else synonyms.get(name, name) for name in wanted] or found[-1:]
    if unknown := [given for given, name in zip(positives, wanted, strict=False) if name not in found]:
        raise InputError(f"positive={unknown[0]!r} is none of the target's classes: {listing(found, 20)}")

    labels = classes.isin(wanted).to_numpy(np.uint8)
    if labels.all():
        raise InputError(f"positive names every class of the target {cells.name!r}; leave one out")
    labels.flags.writeable = False
    return labels


def _in_order(classes: Sequence[str]) -> list[str]:
    try:
        return sorted(classes, key=float)
    except ValueError:
        return sorted(classes)
