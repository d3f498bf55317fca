"""The ledger as the ALP paper sees it: batches of about one size, with one label for each item."""

from dataclasses import dataclass

import numpy as np

from alp_gym.buyer.fusion.base import count_votes
from alp_gym.buyer.fusion.vote import majority_vote
from alp_gym.buyer.ledger import Answers, distinct
from alp_gym.items import Floats, Labels, Rows
from alp_gym.support.growing import GrowingTable


@dataclass(frozen=True, eq=False)
class Purchase:
    """Its level or source, its rows of the pool, the majority's label for each, and its cost in dollars."""

    level: int
    rows: Rows
    labels: Labels
    cost: float


def majority_labels(answers: Answers, n_classes: int, tie_breaks: Floats) -> tuple[Rows, Labels]:
    """The distinct items of one purchase, and a label for each."""
    items = distinct(answers.items)
    if len(items) == len(answers.items):
        return items, np.asarray(answers.labels, np.uint8)
    order = np.argsort(items)
    places = order[np.searchsorted(items, answers.items, sorter=order)]
    return items, majority_vote(count_votes(places, answers.labels, len(items), n_classes), tie_breaks[items])


class Batches:
    """A large purchase counts as several batches. As one, all its labels would seem as old as its first.

    `positions`, `labels` and `numbers` have an entry per label, and the others one per batch.
    """

    def __init__(self) -> None:
        self._labels, self._batches = GrowingTable(3), GrowingTable(3)

    def __len__(self) -> int:
        return self._batches.length

    def extend(self, level: int, positions: Rows, labels: Labels, size: int, spent: int, cost: int) -> None:
        """Add a purchase that began when `spent` nanos were gone."""
        first, count = len(self), max(len(positions) // size, 1)
        purchase = self.purchases[-1] + 1 if first else 0
        if count == 1:
            self._labels.append(len(positions), positions, labels, first)
            self._batches.append(1, level, spent + cost, purchase)
            return
        self._labels.append(
            len(positions), positions, labels, first + np.arange(len(positions)) * count // len(positions)
        )
        self._batches.append(
            count, level, [spent + cost * (part + 1) // count for part in range(count)], purchase
        )

    @property
    def positions(self) -> Rows:
        """In the ledger's `rows`."""
        return self._labels[0]

    @property
    def labels(self) -> Rows:
        return self._labels[1]

    @property
    def numbers(self) -> Rows:
        return self._labels[2]

    @property
    def levels(self) -> Rows:
        return self._batches[0]

    @property
    def spent_after(self) -> Rows:
        return self._batches[1]

    @property
    def purchases(self) -> Rows:
        return self._batches[2]
