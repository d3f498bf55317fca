"""The tasks of the suite `hard`: the bundled data sets, with less to learn from."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from alp_gym.items import Task

EVERY_NTH_COLUMN = 3
THINNING = {"spam": 4, "mushroom": 4, "pendigits": 2}


def hard_task(name: str) -> Task:
    """Every third column, and every fourth positive item, or every second where they are rare already."""
    import numpy as np

    from alp_gym.datasets import load_task
    from alp_gym.items import Items, Task

    task = load_task(name)
    is_positive = task.labels == 1
    rows = np.flatnonzero(~is_positive | (np.cumsum(is_positive) % THINNING[name] == 0))
    columns = slice(None, None, EVERY_NTH_COLUMN)
    values = np.ascontiguousarray(task.items.values[rows, columns])
    return Task(Items(values, task.items.categorical[columns].copy()), task.labels[rows])
