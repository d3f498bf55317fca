"""Every answer bought, as it was given. Labels, estimates, money and the model all follow from these."""

from typing import Any, NamedTuple

import numpy as np

from alp_gym.items import Floats, Rows
from alp_gym.support.growing import GrowingTable

GOLD = -1
"""The source, and the purchase, of a label that was known to be right from the start."""
UNKNOWN_WORKER = -1


class Request(NamedTuple):
    """What to buy next: answers from one source, for distinct rows of the pool."""

    source: int
    items: Rows


class Answers(NamedTuple):
    """An entry per answer. Workers are numbered from 0 within their source."""

    items: Rows
    labels: Any
    workers: Any = UNKNOWN_WORKER


class Ledger:
    """Append-only. `items`, `sources`, `workers`, `labels` and `purchases` have an entry per answer."""

    def __init__(self, n_items: int, gold: Answers | None = None) -> None:
        self._answers, self._purchases, self._labeled = GrowingTable(5), GrowingTable(4), GrowingTable(2)
        self.positions = np.full(n_items, -1)
        """For each item of the pool, its place in `rows`, or -1."""
        self.spent_nanos = 0
        if gold is not None:
            self._add(gold, GOLD, GOLD)
        self.n_gold = len(self)

    def __len__(self) -> int:
        return self._answers.length

    def append(self, source: int, answers: Answers, cost_nanos: int) -> None:
        """One purchase. It may cost more than its answers, where others were paid for but unusable."""
        self._add(answers, source, self.n_purchases)
        self.spent_nanos += cost_nanos
        self._purchases.append(1, source, self.spent_nanos, len(self), cost_nanos)

    @property
    def items(self) -> Rows:
        return self._answers[0]

    @property
    def sources(self) -> Rows:
        return self._answers[1]

    @property
    def workers(self) -> Rows:
        return self._answers[2]

    @property
    def labels(self) -> Rows:
        return self._answers[3]

    @property
    def purchases(self) -> Rows:
        return self._answers[4]

    @property
    def n_purchases(self) -> int:
        return self._purchases.length

    @property
    def purchase_sources(self) -> Rows:
        return self._purchases[0]

    @property
    def spent_after(self) -> Rows:
        """Each purchase, in nanos."""
        return self._purchases[1]

    @property
    def rows(self) -> Rows:
        """The items that have an answer: the gold ones, and then in the order of their first answers."""
        return self._labeled[0]

    @property
    def first_sources(self) -> Rows:
        """For each of `rows`."""
        return self._labeled[1]

    @property
    def gold(self) -> Answers:
        return Answers(self.items[: self.n_gold], self.labels[: self.n_gold])

    def spent_by_source(self, n_sources: int) -> Floats:
        """In nanos."""
        return np.bincount(self.purchase_sources, self._purchases[3], n_sources).astype(np.float64)

    def purchase(self, number: int) -> tuple[int, Answers, int]:
        """The arguments of `append` that made it."""
        ends, costs = self._purchases[2], self._purchases[3]
        own = slice(ends[number - 1] if number else self.n_gold, ends[number])
        answers = Answers(self.items[own], self.labels[own], self.workers[own])
        return int(self.purchase_sources[number]), answers, int(costs[number])

    def _add(self, answers: Answers, source: int, purchase: int) -> None:
        self._answers.append(
            len(answers.items), answers.items, source, answers.workers, answers.labels, purchase
        )
        new = distinct(answers.items[self.positions[answers.items] < 0])
        self.positions[new] = np.arange(self._labeled.length, self._labeled.length + len(new))
        self._labeled.append(len(new), new, source)


def distinct(items: Rows) -> Rows:
    """In the order in which they first appear."""
    once = dict.fromkeys(items.tolist())
    return items if len(once) == len(items) else np.fromiter(once, np.int64, len(once))
