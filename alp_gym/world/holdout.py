"""The split into pool and holdout, and the holdout's score. Hidden from the requester."""

from __future__ import annotations

import numpy as np

from alp_gym.items import Rows, Task
from alp_gym.learners.base import Learner
from alp_gym.support.errors import InputError
from alp_gym.support.metrics import auc_between

HOLDOUT_SHARE = 0.3
LEAST_ITEMS_PER_CLASS = 5
SPLIT_ATTEMPTS = 100


def holdout_size(n_items: int) -> int:
    return round(HOLDOUT_SHARE * n_items)


def check_classes(task: Task) -> None:
    positives = int(np.count_nonzero(task.labels))
    negatives = len(task.labels) - positives
    if min(positives, negatives) < LEAST_ITEMS_PER_CLASS:
        raise InputError(
            f"the data has {positives} positive and {negatives} negative items; "
            f"AUC on a holdout needs at least {LEAST_ITEMS_PER_CLASS} of each"
        )


def split(task: Task, max_holdout: int, rng: np.random.Generator) -> tuple[Rows, Rows]:
    """The rows of the pool, in order of purchase, and those of the holdout.

    Labels play no part, except that a holdout of one class, which has no AUC, is drawn again.
    """
    size = holdout_size(len(task.labels))
    for _ in range(SPLIT_ATTEMPTS):
        order = rng.permutation(len(task.labels))
        holdout = order[: min(size, max_holdout)]
        if 0 < np.count_nonzero(task.labels[holdout]) < len(holdout):
            return order[size:], holdout
    raise InputError(f"one class is too rare to appear in a holdout of {len(holdout)}; raise max_holdout")


class Holdout:
    def __init__(self, task: Task, rows: Rows, learner: Learner) -> None:
        self.rows = rows[np.argsort(task.labels[rows], kind="stable")]
        self._negatives = len(rows) - np.count_nonzero(task.labels[rows])
        self._prepared = learner.prepare(task.items.take(self.rows))

    def auc(self, model: Learner) -> float:
        scores = model.score(self._prepared)
        return auc_between(scores[: self._negatives], scores[self._negatives :])
