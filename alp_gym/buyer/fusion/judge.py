"""A second model, which says what each item's features suggest without having seen that item's answers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.fusion.base import vote_shares
from alp_gym.buyer.ledger import Ledger
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Items
from alp_gym.learners.base import Learner
from alp_gym.support.metrics import as_probabilities

# A large judge is dear to fit, and changes little.
EARLY_GROWTH, LATE_GROWTH, LATE_FROM = 1.1, 1.35, 600


class PreparedPool:
    """The whole pool as the learner and its twins score it, encoded once and only if it is needed."""

    def __init__(self, items: Items, learner: Learner) -> None:
        self._items, self._learner = items, learner
        self._prepared: Any = None

    def __call__(self) -> Any:
        if self._prepared is None:
            self._prepared = self._learner.prepare(self._items)
        return self._prepared


class Judge:
    """Learns from the plain vote. To save time it is refitted only when its answers have grown enough.

    Those moments follow from the ledger, so its scores do not depend on when it was asked before.
    """

    def __init__(self, terms: Terms, learner: Learner, pool: PreparedPool) -> None:
        self._terms, self._learner, self._pool = terms, learner.twin(), pool
        self._taught: NDArray[np.int64] | None = None
        self._scores: Floats

    def scores(self, ledger: Ledger, heard: NDArray[np.bool_] | None = None) -> Floats:
        """Pool × classes, from the answers that are `heard`, by default all."""
        answers = np.arange(len(ledger)) if heard is None else np.flatnonzero(heard)
        taught = answers[: _at_last_refit(ledger.purchases[answers])]
        if self._taught is None or not np.array_equal(taught, self._taught):
            positions, shares = vote_shares(ledger, self._terms, taught)
            rows = ledger.rows[positions]
            self._learner.fit(rows, shares)
            self._scores = np.asfortranarray(as_probabilities(self._learner.score(self._pool())))
            self._scores[rows] = as_probabilities(self._learner.held_out_scores())
            self._taught = taught
        return self._scores


def _at_last_refit(purchases: NDArray[np.int64]) -> int:
    count = 0
    for end in np.cumsum(np.bincount(purchases + 1)).tolist():
        if end >= count * (EARLY_GROWTH if count < LATE_FROM else LATE_GROWTH):
            count = end
    return count
