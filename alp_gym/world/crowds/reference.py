"""Mistakes that follow the features, taken from a model that stands for how the items look to a worker."""

import numpy as np

from alp_gym.items import Floats, Task
from alp_gym.learners import make_learner
from alp_gym.support.metrics import as_probabilities
from alp_gym.support.seeding import stream

TRUE_LABELS = 200
ARBITRARY_LABELS = 20


class Reference:
    def __init__(self, pool: Task, seed: int) -> None:
        self._labels = pool.labels
        self._rows = stream(seed, "reference").permutation(len(pool.labels))
        self._learner = make_learner("auto", pool.items, seed, pool.n_classes)
        self._prepared = self._learner.prepare(pool.items)

    def scores(self) -> Floats:
        """What a model that has seen a few true labels makes of each item."""
        rows = self._rows[:TRUE_LABELS]
        self._learner.fit(rows, self._labels[rows])
        scores = self._learner.score(self._prepared)
        scores[rows] = self._learner.held_out_scores()
        return scores

    def arbitrary_scores(self) -> Floats:
        """A number per item that is alike for alike items, and has nothing to do with the task."""
        rows = self._rows[-ARBITRARY_LABELS:]
        self._learner.fit(rows, (np.arange(len(rows)) % 2).astype(np.uint8))
        return as_probabilities(self._learner.score(self._prepared))[:, 1]
