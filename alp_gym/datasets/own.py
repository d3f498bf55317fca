"""A task from a labeled table: its target's classes, its ids, and the items in the other columns."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from alp_gym.datasets import BUNDLED, RECORDED, ready_task
from alp_gym.datasets.choices import Choices
from alp_gym.datasets.once import once_per_file
from alp_gym.items import Task
from alp_gym.support.errors import InputError
from alp_gym.tables.classes import Classes
from alp_gym.tables.features import items_from_frame, items_from_matrix
from alp_gym.tables.limits import MAX_ROWS, check_limit, check_shape
from alp_gym.tables.names import find_column, listing, name_key
from alp_gym.tables.reader import read_table

_TARGET_NAMES = ("target", "label", "class", "y")


@dataclass(frozen=True, eq=False)
class Labeled:
    """A task, with what it takes to read other tables about its items."""

    task: Task
    classes: Classes
    ids: pd.Series | None = None
    """The cells of `id_column`."""


def read_labeled(dataset: Any, choices: Choices) -> Labeled:
    if (task := ready_task(dataset)) is not None:
        choices.allow_only(
            ["positive"] * (task.n_classes > 2), f"{dataset!r}" if isinstance(dataset, str) else "a Task"
        )
        classes = Classes.named(task.classes).against_the_rest(choices.positive)
        labels = classes.read(pd.Series(task.classes))[task.labels]
        return Labeled(Task(task.items, labels, classes.names), classes)
    if isinstance(dataset, str) and dataset in RECORDED:
        from alp_gym.datasets.download import fetch

        choices.allow_only(["positive", "exclude", "kinds", "embed"], repr(dataset))
        return _from_file(fetch(dataset).items, replace(choices, target="truth", id_column="id"))
    if isinstance(dataset, str | os.PathLike):
        if not Path(dataset).expanduser().is_file():
            names = ", ".join((*BUNDLED, "synthetic", "synthetic-rare", *RECORDED))
            raise InputError(f"dataset {str(dataset)!r} is not a file, nor one of: {names}")
        return _from_file(dataset, choices)
    if isinstance(dataset, pd.DataFrame):
        is_index = choices.id_column is not None and choices.id_column == dataset.index.name
        return _from_frame(
            dataset.reset_index(drop=choices.id_column in dataset) if is_index else dataset, choices
        )
    if not isinstance(dataset, tuple | list) or len(dataset) != 2:
        raise InputError(
            f"dataset must be a name, a path, a pandas DataFrame or (X, y), not a {type(dataset).__name__}"
        )
    return _from_pair(dataset[0], dataset[1], choices)


@once_per_file
def _from_file(path: Path, choices: Choices) -> Labeled:
    typed = [
        name
        for name, kind in (*choices.kinds, (choices.id_column, "id"))
        if kind != "number" and name is not None
    ]
    return _from_frame(read_table(path, columns_wanted=choices.named_columns, text_columns=typed), choices)


def _from_frame(frame: pd.DataFrame, choices: Choices) -> Labeled:
    check_shape(*frame.shape)
    if choices.id_column is not None and name_key(choices.id_column) not in map(name_key, frame.columns):
        raise InputError(
            f"there is no column {choices.id_column!r}. "
            f"Name the column of the items' ids as `id_column`: {listing(frame.columns)}"
        )
    target = _obvious_target(frame, choices) if choices.target is None else find_column(frame, choices.target)
    return _labeled(frame, frame[target], replace(choices, target=target))


def _from_pair(features: Any, y: Any, choices: Choices) -> Labeled:
    if choices.target is not None:
        raise InputError(f"target={choices.target!r} names a column of a table. With (X, y), y is the target")
    if np.ndim(y) == 0 or np.shape(y)[1:] not in ((), (1,)):
        raise InputError(f"y must hold one class per row, not have the shape {np.shape(y)}")
    check_limit(len(y), MAX_ROWS, "rows")
    if isinstance(features, pd.DataFrame | pd.Series):
        features, name = pd.DataFrame(features), getattr(y, "name", None)
        is_kept = isinstance(name, str) and name in features and name not in choices.exclude
        if is_kept and features[name].equals(y):
            raise InputError(f"X still holds the target column {name!r}. Drop it or exclude it")
    elif choices.id_column is not None:
        raise InputError(f"id_column={choices.id_column!r} names a column, so X must be a DataFrame")
    flat = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    return _labeled(features, pd.Series(flat.ravel(), name="y"), choices)


def _labeled(features: Any, truths: pd.Series, choices: Choices) -> Labeled:
    classes = Classes.of_target(truths, choices.positive)
    ids = None if choices.id_column is None else features[find_column(features, choices.id_column)].copy()
    read_items = items_from_frame if isinstance(features, pd.DataFrame) else items_from_matrix
    items = read_items(features, choices.named_columns, kinds=choices.kinds, embed=choices.embed)
    if len(items) != len(truths):
        raise InputError(f"X has {len(items):,} rows and y has {len(truths):,}")
    return Labeled(Task(items, classes.read(truths), classes.names), classes, ids)


def _obvious_target(frame: pd.DataFrame, choices: Choices) -> Any:
    excluded = {find_column(frame, name) for name in choices.named_columns}
    named = [column for column in frame if name_key(column) in _TARGET_NAMES and column not in excluded]
    if len(named) != 1:
        raise InputError(f"name the column of labels as `target`. The columns are: {listing(frame.columns)}")
    return find_column(frame, named[0])
