"""Tasks from the bundled data sets or from a user's own data."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from alp_gym.items import MAX_CLASSES, Column, Items, Task
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError

PAPER_TASKS = ("spam", "mushroom", "pendigits")
BUNDLED = (*PAPER_TASKS, "pendigits10")


def task_or_classes(dataset: Any, **columns: Any) -> tuple[Task | None, int]:
    """The task and its number of classes. There is no task for `synthetic` or, say, `synthetic10`."""
    generated = re.fullmatch(r"synthetic(\d*)", dataset) if isinstance(dataset, str) else None
    if generated is None:
        task = load_task(dataset, **columns)
        return task, task.n_classes
    if any(value is not None and np.size(value) for value in columns.values()):
        raise InputError(f'"{dataset}" has no columns to name with target, positive or exclude')
    return None, whole_number(int(generated[1] or 2), "a synthetic task's classes", 2, MAX_CLASSES)


def load_task(dataset: Any, *, target: Any = None, positive: Any = None, exclude: Iterable[Any] = ()) -> Task:
    """The task in a bundled data set, a table's file, a DataFrame or `(X, y)`.

    `target` names the column of labels, `positive` the class (or classes) to tell from the rest, and
    `exclude` the columns to leave out. Tasks from names and files are shared, so do not change them.
    """
    exclude = (exclude,) if isinstance(exclude, str | int) else tuple(() if exclude is None else exclude)
    if isinstance(dataset, Task) or (isinstance(dataset, str) and dataset in BUNDLED):
        if target is not None or positive is not None or exclude:
            name = repr(dataset) if isinstance(dataset, str) else "a Task"
            raise InputError(f"target, positive and exclude are for your own table; {name} takes none")
        return dataset if isinstance(dataset, Task) else _bundled_task(dataset)
    positives = tuple(positive) if isinstance(positive, list | tuple | set | np.ndarray) else (positive,)
    positives = () if positive is None else positives
    if isinstance(dataset, str | os.PathLike):
        path = Path(dataset).expanduser()
        if not path.is_file():
            names = ", ".join((*BUNDLED, "synthetic"))
            raise InputError(f"dataset {str(dataset)!r} is not a file, nor one of: {names}")
        status = path.stat()
        version = (status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        return _file_task(path, version, target, positives, exclude)

    from alp_gym.datasets.own import task_from_memory

    return task_from_memory(dataset, target, positives, exclude)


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


@lru_cache(maxsize=4)
def _file_task(
    path: Path, version: tuple[int, ...], target: Any, positives: tuple[Any, ...], exclude: tuple[Any, ...]
) -> Task:
    """`version` is only part of the cache's key, so that a changed file is read again."""
    from alp_gym.datasets.own import task_from_frame
    from alp_gym.tables import read_table

    wanted = [name for name in (target, *exclude) if name is not None]
    return task_from_frame(read_table(path, columns_wanted=wanted), target, positives, exclude)
