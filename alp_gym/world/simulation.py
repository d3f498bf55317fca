"""One simulated episode: a requester, and the market, crowd and holdout that are hidden from it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from alp_gym.buyer.requester import Purchase, Requester
from alp_gym.buyer.terms import Terms
from alp_gym.datasets.synthetic import ROWS, synthetic_task
from alp_gym.items import Task
from alp_gym.learners import make_learner
from alp_gym.support.errors import InputError
from alp_gym.support.money import format_dollars, to_dollars
from alp_gym.support.seeding import stream
from alp_gym.world.crowds.market import Crowd
from alp_gym.world.holdout import Holdout, check_classes, holdout_size, split
from alp_gym.world.markets import Market


def warm_start_levels(n_levels: int, batches_per_level: int) -> list[int]:
    return list(range(n_levels)) * batches_per_level


def labels_in_budget(terms: Terms) -> int:
    """How many items the whole budget labels at the cheapest level."""
    cheapest = min(map(terms.batch_micros, range(len(terms.payments))))
    return terms.budget_micros // cheapest * terms.batch_size


def learner_seed(seed: int) -> int:
    return int(stream(seed, "learner").integers(2**63))


@dataclass(frozen=True)
class Scenario:
    """What all episodes of one environment share. Without a task, each generates its own."""

    task: Task | None
    terms: Terms
    error_kinds: tuple[str, ...]
    warm_start: int
    gold_labels: int
    max_holdout: int
    learner: Any
    learner_options: dict[str, Any]

    def __post_init__(self) -> None:
        if self.task is not None:
            check_classes(self.task)
        self._check_budget()
        self._check_pool(ROWS[0] if self.task is None else len(self.task.labels))
        # A learner that cannot be built fails here, at `gym.make`, and not at the first reset.
        task = self.task or synthetic_task(stream(0, "task"))
        make_learner(self.learner, task.items.take(np.arange(10)), 0, **self.learner_options)

    @property
    def most_labels(self) -> int:
        """No episode gets further into the pool than this."""
        return self.gold_labels + labels_in_budget(self.terms)

    @property
    def _batch_micros(self) -> list[int]:
        return [self.terms.batch_micros(level) for level in range(len(self.terms.payments))]

    def _check_budget(self) -> None:
        needed = self.warm_start * sum(self._batch_micros) + min(self._batch_micros)
        if self.terms.budget_micros < needed:
            raise InputError(
                f"a budget of {format_dollars(to_dollars(self.terms.budget_micros))} is too small: "
                f"warm_start={self.warm_start} and one more batch need {format_dollars(to_dollars(needed))}"
            )

    def _check_pool(self, n_items: int) -> None:
        pool = n_items - holdout_size(n_items)
        needed = self.gold_labels + (self.warm_start * len(self._batch_micros) + 1) * self.terms.batch_size
        if pool < needed:
            raise InputError(
                f"{n_items:,} rows leave a pool of {pool:,} items, but warm_start={self.warm_start}, "
                f"gold_labels={self.gold_labels} and one more batch of {self.terms.batch_size} need "
                f"{needed:,}; lower warm_start or batch_size"
            )


class Simulation:
    """`spends` and `aucs` trace the episode: one entry after the warm start and one per batch since."""

    def __init__(self, scenario: Scenario, market: Market, seed: int) -> None:
        task = scenario.task or synthetic_task(stream(seed, "task"))
        pool_rows, holdout_rows = split(task, scenario.max_holdout, stream(seed, "split"))
        # The requester gets its own copy of the items, so only of those that the budget could reach.
        self.pool_rows = pool_rows[: scenario.most_labels]
        pool = Task(task.items.take(self.pool_rows), task.labels[self.pool_rows])
        learner = make_learner(scenario.learner, pool.items, learner_seed(seed), **scenario.learner_options)
        gold_rows = np.arange(scenario.gold_labels)

        self.market = market
        self.crowd = Crowd(pool, scenario.error_kinds, scenario.terms.labels_per_item, seed)
        self.holdout = Holdout(task, holdout_rows, learner)
        self.requester = Requester(
            pool.items, scenario.terms, learner, gold=(gold_rows, pool.labels[gold_rows])
        )
        self.spends: list[float] = []
        self.aucs: list[float] = []
        for level in warm_start_levels(self.requester.n_levels, scenario.warm_start):
            self.buy_unscored(level)
        self.score()

    @property
    def auc(self) -> float:
        return self.aucs[-1]

    def buy(self, level: int) -> float:
        """Buy a batch, refit and score. Returns the cost."""
        cost = self.buy_unscored(level)
        self.score()
        return cost

    def buy_unscored(self, level: int) -> float:
        """Buy a batch and leave the refit until something needs the model."""
        requester = self.requester
        rows = requester.next_rows()
        quality = self.market.quality(requester.share_spent)[level]
        cost_micros = requester.terms.batch_micros(level)
        requester.record(Purchase(level, rows, self.crowd.labels(rows, level, quality), cost_micros))
        return to_dollars(cost_micros)

    def score(self) -> None:
        self.spends.append(self.requester.spent)
        self.aucs.append(self.holdout.auc(self.requester.model))
