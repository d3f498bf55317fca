"""A task from a user's own data: its target's classes, and the items in the other columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.items import Task
from alp_gym.support.errors import InputError
from alp_gym.tables.classes import Classes
from alp_gym.tables.features import items_from_frame, items_from_matrix
from alp_gym.tables.limits import MAX_ROWS, check_limit, check_shape
from alp_gym.tables.names import find_column, listing, name_key

_TARGET_NAMES = ("target", "label", "class", "y")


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
    truths = pd.Series(flat.ravel(), name="y")
    found = Classes.of_target(truths, positives)
    if isinstance(features, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(features)
        name = getattr(classes, "name", None)
        if isinstance(name, str) and name in frame and name not in exclude and frame[name].equals(classes):
            raise InputError(f"X still holds the target column {name!r}. Drop it or exclude it")
        items = items_from_frame(frame, exclude)
    else:
        items = items_from_matrix(features, exclude)
    if len(items) != len(truths):
        raise InputError(f"X has {len(items):,} rows and y has {len(truths):,}")
    return Task(items, found.read(truths), found.names)


def task_from_frame(
    frame: pd.DataFrame, target: Any, positives: Sequence[Any], exclude: Sequence[Any]
) -> Task:
    check_shape(*frame.shape)
    column = _obvious_target(frame, exclude) if target is None else find_column(frame, target)
    classes = Classes.of_target(frame[column], positives)
    return Task(items_from_frame(frame, [column, *exclude]), classes.read(frame[column]), classes.names)


def _obvious_target(frame: pd.DataFrame, exclude: Sequence[Any]) -> Any:
    excluded = {find_column(frame, name) for name in exclude}
    named = [column for column in frame if name_key(column) in _TARGET_NAMES and column not in excluded]
    if len(named) != 1:
        raise InputError(f"name the column of labels as `target`. The columns are: {listing(frame.columns)}")
    return find_column(frame, named[0])
