"""Tasks from the named data sets or from a user's own data."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from alp_gym.datasets.choices import Choices
from alp_gym.items import MAX_CLASSES, Column, Items, Task
from alp_gym.support.checks import whole_number

PAPER_TASKS = ("spam", "mushroom", "pendigits")
BUNDLED = (*PAPER_TASKS, "pendigits10")
RECORDED = ("headlines", "babe", "appendicitis", "music")
"""Public sets with real answers, which are downloaded on first use."""


def task_or_classes(dataset: Any, **choices: Any) -> tuple[Task | None, int]:
    """The task and its number of classes. There is no task for the generated ones, such as `synthetic10`."""
    generated = re.fullmatch(r"synthetic(?:(\d*)|-rare)", dataset) if isinstance(dataset, str) else None
    if generated is None:
        task = load_task(dataset, **choices)
        return task, task.n_classes
    Choices(**choices).allow_only((), repr(dataset))
    return None, whole_number(int(generated[1] or 2), "a synthetic task's classes", 2, MAX_CLASSES)


def load_task(dataset: Any, **choices: Any) -> Task:
    """The task in a named data set, a table's file, a DataFrame or `(X, y)`.

    `target` names the column of labels, `positive` the class (or classes) to tell from the rest,
    `exclude` and `id_column` the columns to leave out, `kinds` what columns hold, and `embed` a model for
    the texts. Tasks from names and files are shared, so do not change them.
    """
    chosen = Choices(**choices)
    if (task := ready_task(dataset)) is not None and chosen == Choices():
        return task

    from alp_gym.datasets.own import read_labeled

    return read_labeled(dataset, chosen).task


def ready_task(dataset: Any) -> Task | None:
    """A bundled task, or the one given. These need no table library."""
    if isinstance(dataset, str) and dataset in BUNDLED:
        return _bundled_task(dataset)
    return dataset if isinstance(dataset, Task) else None


@cache
def _bundled_task(name: str) -> Task:
    if name == "pendigits":
        digits = _bundled_task("pendigits10")
        is_five = (digits.labels == 5).astype(np.uint8)
        is_five.flags.writeable = False
        return Task(digits.items, is_five)
    with np.load(Path(__file__).with_name(f"{name}.npz")) as stored:
        values, labels, described = stored["values"], stored["labels"], json.loads(stored["columns"].item())
    columns = tuple(
        Column(column, "category" if categories else "number", start, categories=tuple(categories))
        for start, (column, categories) in enumerate(described.items())
    )
    values.flags.writeable = labels.flags.writeable = False
    items = Items(values, np.array([column.kind == "category" for column in columns]), columns)
    return Task(items, labels, tuple(map(str, range(labels.max() + 1))))
