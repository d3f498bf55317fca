"""Bagged trees: a forest whose nodes may split on any column."""

import numpy as np
from numpy.typing import NDArray

from alp_gym.items import Items
from alp_gym.learners.forest.counting import COLUMNS_AT_ONCE
from alp_gym.learners.forest.learner import ForestLearner


class BaggingLearner(ForestLearner):
    """R's `ipred::bagging`: 25 unpruned trees of `rpart`, which stops at depth 30."""

    _max_depth = 30

    def __init__(
        self, items: Items, seed: int, n_classes: int = 2, trees: int = 25, min_rows: int = 1
    ) -> None:
        super().__init__(items, seed, n_classes, trees, min_rows)

    def _column_draws(self, columns: int, key: int) -> NDArray[np.int32]:
        """Backwards, since a tie goes to the last column drawn, and in `rpart` to the table's first."""
        backwards = np.arange(columns, dtype=np.int32)[::-1]
        return np.pad(backwards, (0, -columns % COLUMNS_AT_ONCE))[None]
