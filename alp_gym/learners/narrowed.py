"""Text and wide sparse data for a learner that needs a narrow dense table."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from alp_gym.items import Floats, Items, Labels, Rows
from alp_gym.learners.base import Learner
from alp_gym.learners.encoding import Encoder


class NarrowedLearner(Learner):
    """Gives another learner the pool's most used words or columns."""

    def __init__(self, items: Items, make_inner: Callable[[Items], Learner]) -> None:
        self._encoder = Encoder(dense=True, keep_missing=True)
        self._inner = make_inner(_as_items(self._encoder.fit_transform(items)))
        self.n_classes = self._inner.n_classes

    def fit(self, rows: Rows, labels: Labels | Floats, weights: Floats | None = None) -> None:
        self._inner.fit(rows, labels, weights)

    def twin(self) -> Self:
        twin = copy.copy(self)
        twin._inner = self._inner.twin()
        return twin

    def prepare(self, items: Items) -> Any:
        return self._inner.prepare(_as_items(self._encoder.transform(items)))

    def score(self, prepared: Any) -> Floats:
        return self._inner.score(prepared)

    def held_out_scores(self) -> Floats:
        return self._inner.held_out_scores()

    def refit_scores(self, left_out: Rows, omissions: Sequence[Rows], prepared: Any = None) -> Floats:
        return self._inner.refit_scores(left_out, omissions, prepared)


def _as_items(matrix: Floats) -> Items:
    return Items(matrix.astype(np.float32), np.zeros(matrix.shape[1], dtype=bool))
