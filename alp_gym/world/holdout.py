"""The split into pool and holdout, and the holdout's score. Hidden from the requester."""

import numpy as np

from alp_gym.items import Rows, Task
from alp_gym.learners.base import Learner
from alp_gym.support.errors import InputError
from alp_gym.support.metrics import auc

HOLDOUT_SHARE = 0.3
LEAST_ITEMS_PER_CLASS = 5
SPLIT_ATTEMPTS = 100


def holdout_size(n_items: int) -> int:
    return round(HOLDOUT_SHARE * n_items)


def check_classes(task: Task) -> None:
    counts = np.bincount(task.labels, minlength=task.n_classes)
    if counts.min() < LEAST_ITEMS_PER_CLASS:
        raise InputError(
            f"the class {task.classes[counts.argmin()]!r} has {counts.min()} of the {counts.sum():,} items; "
            f"AUC on a holdout needs at least {LEAST_ITEMS_PER_CLASS} of each class"
        )


def split(task: Task, max_holdout: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """The rows of the pool, in order of purchase, and those of the holdout.

    Labels play no part, except that the holdout must have every class.
    """
    size = holdout_size(len(task.labels))
    for _ in range(SPLIT_ATTEMPTS):
        order = rng.permutation(len(task.labels))
        if task.n_classes > 2:
            # Among many rare classes, no number of draws would find them all.
            firsts = np.unique(task.labels[order], return_index=True)[1]
            order = np.concatenate([order[firsts], np.delete(order, firsts)])
        holdout = order[: min(size, max_holdout)]
        counts = np.bincount(task.labels[holdout], minlength=task.n_classes)
        if counts.all():
            return order[size:], holdout
    raise InputError(
        f"the class {task.classes[counts.argmin()]!r} is too rare to appear in a holdout of {len(holdout)}; "
        "raise max_holdout"
    )


class Holdout:
    def __init__(self, task: Task, rows: Rows, learner: Learner) -> None:
        self.rows = rows[np.argsort(task.labels[rows], kind="stable")]
        self._labels = task.labels[self.rows]
        self._prepared = learner.prepare(task.items.take(self.rows))

    def auc(self, model: Learner) -> float:
        return auc(self._labels, model.score(self._prepared))
