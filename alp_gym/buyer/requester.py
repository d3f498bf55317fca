"""All that a buyer of labels knows: the items, the labels bought, the money, and the model."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from alp_gym.buyer.quality import QualityBelief, believe
from alp_gym.buyer.terms import Terms
from alp_gym.items import Floats, Items, Labels, Rows
from alp_gym.learners.base import Learner
from alp_gym.support.metrics import auc
from alp_gym.support.money import to_dollars

GOLD = -1
"""In `Requester.levels` and `Requester.batches`, marks a label known to be right."""


@dataclass(frozen=True, eq=False)
class Purchase:
    """One batch in the ledger: a fused label for each of any number of pool rows."""

    level: int
    rows: Rows
    labels: Labels
    cost_micros: int


class Requester:
    """A function of its items, terms, learner, gold labels and ledger of purchases.

    `rows`, `labels`, `levels` and `batches` describe the training set, one entry per labeled item:
    gold labels first, then in order of purchase. `batches` indexes `purchases`. A bought label for
    a gold item is not trained on; it counts in `gold_checks`, as (right, wrong) per purchase.
    """

    _is_fitted: bool
    _held_out_scores: Floats | None
    _quality: QualityBelief | None

    def __init__(
        self,
        items: Items,
        terms: Terms,
        learner: Learner,
        purchases: Iterable[Purchase] = (),
        gold: tuple[Rows, Labels] | None = None,
    ) -> None:
        self.items = items
        self.terms = terms
        self.payments: Floats = np.array(terms.payments)
        self._batch_micros = np.array([terms.batch_micros(level) for level in range(len(self.payments))])
        self._cheapest_micros = int(self._batch_micros.min())
        self._learner = learner

        gold_rows, gold_labels = gold if gold is not None else (np.empty(0), np.empty(0))
        self.rows: Rows = gold_rows.astype(np.int64)
        self.labels: Labels = gold_labels.astype(np.uint8)
        self.n_gold = len(self.rows)
        self.levels = np.full(self.n_gold, GOLD)
        self.batches = np.full(self.n_gold, GOLD)
        self._positions = np.full(len(items), -1)
        self._positions[self.rows] = np.arange(self.n_gold)
        self._first_unlabeled = 0

        self.purchases: list[Purchase] = []
        self.purchase_levels = np.empty(0, np.int64)
        self.spent_after = np.empty(0, np.int64)
        self.gold_checks = np.empty((0, 2), np.int64)
        self.spent_micros = 0
        self._refresh()
        for purchase in purchases:
            self.record(purchase)

    @property
    def n_levels(self) -> int:
        return len(self.payments)

    @property
    def n_labels(self) -> int:
        return len(self.rows)

    @property
    def batch_size(self) -> int:
        return self.terms.batch_size

    @property
    def batch_costs(self) -> Floats:
        """What the next batch would cost at each level, in dollars."""
        return self._batch_micros * to_dollars(1)

    @property
    def budget(self) -> float:
        return to_dollars(self.terms.budget_micros)

    @property
    def spent(self) -> float:
        return to_dollars(self.spent_micros)

    @property
    def money_left(self) -> float:
        return to_dollars(self.terms.budget_micros - self.spent_micros)

    @property
    def share_spent(self) -> float:
        return self.spent_micros / self.terms.budget_micros

    @property
    def pool_left(self) -> int:
        return len(self.items) - self.n_labels

    def affordable(self) -> NDArray[np.bool_]:
        """For each level, whether the money and the pool cover one more batch."""
        return self._batch_micros <= self._usable_micros

    def can_buy(self) -> bool:
        return self._cheapest_micros <= self._usable_micros

    def labels_per_level(self) -> NDArray[np.int64]:
        return np.bincount(self.levels[self.n_gold :], minlength=self.n_levels)

    def next_rows(self) -> Rows:
        """The next batch: the first items of the pool that have no label."""
        start = self._first_unlabeled
        candidates = self._positions[start : self.n_labels + self.batch_size]
        rows = start + np.flatnonzero(candidates < 0)[: self.batch_size]
        if len(rows):
            self._first_unlabeled = int(rows[0])
        return rows

    def record(self, purchase: Purchase) -> None:
        positions = self._positions[purchase.rows]
        is_new = positions < 0
        checked = positions[~is_new]
        if (checked >= self.n_gold).any():
            raise ValueError("the ledger already holds a label for a row of this purchase")
        right = np.count_nonzero(self.labels[checked] == purchase.labels[~is_new])
        self.gold_checks = np.concatenate([self.gold_checks, [[right, len(checked) - right]]])

        rows = purchase.rows[is_new]
        self._positions[rows] = np.arange(self.n_labels, self.n_labels + len(rows))
        self.rows = np.concatenate([self.rows, rows])
        self.labels = np.concatenate([self.labels, purchase.labels[is_new].astype(np.uint8)])
        self.levels = np.concatenate([self.levels, np.full(len(rows), purchase.level)])
        self.batches = np.concatenate([self.batches, np.full(len(rows), len(self.purchases))])

        self.purchases.append(purchase)
        self.spent_micros += purchase.cost_micros
        self.purchase_levels = np.concatenate([self.purchase_levels, [purchase.level]])
        self.spent_after = np.concatenate([self.spent_after, [self.spent_micros]])
        self._refresh()

    @property
    def model(self) -> Learner:
        """The learner, fitted on every label so far."""
        if not self._is_fitted:
            self._learner.fit(self.rows, self.labels)
            self._is_fitted = True
        return self._learner

    def held_out_scores(self) -> Floats:
        """For each labeled item, the score of a model that did not see its label."""
        if self._held_out_scores is None:
            self._held_out_scores = self.model.held_out_scores()
        return self._held_out_scores

    def held_out_auc(self) -> float:
        """AUC against the noisy labels, which reads lower than AUC against true ones."""
        return auc(self.labels, self.held_out_scores())

    def quality(self) -> QualityBelief:
        """What the labels so far say about each level's quality now."""
        if self._quality is None:
            self._quality = believe(self)
        return self._quality

    def _refresh(self) -> None:
        has_items = self.pool_left >= self.batch_size
        self._usable_micros = self.terms.budget_micros - self.spent_micros if has_items else 0
        self._is_fitted = False
        self._held_out_scores = self._quality = None
