"""One simulated episode: a requester, and the crowd and holdout that are hidden from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from alp_gym.buyer.ledger import Answers, Request
from alp_gym.buyer.requester import Requester
from alp_gym.buyer.selection import unlabeled_items
from alp_gym.buyer.terms import Terms
from alp_gym.datasets.synthetic import ROWS, Generate, synthetic_task
from alp_gym.items import Task
from alp_gym.learners import make_learner
from alp_gym.support.checks import whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.money import format_dollars, from_nanos
from alp_gym.support.seeding import stream
from alp_gym.world.crowds.base import Hire, Pool
from alp_gym.world.holdout import Holdout, check_classes, holdout_size, split


def warm_start_levels(n_levels: int, batches_per_level: int) -> list[int]:
    return list(range(n_levels)) * batches_per_level


def learner_seed(seed: int) -> int:
    return int(stream(seed, "learner").integers(2**63))


@dataclass(frozen=True)
class Scenario:
    """What all episodes of one environment share. Without a task, each generates its own."""

    task: Task | None
    terms: Terms
    warm_start: int
    gold_labels: int
    max_holdout: int
    learner: Any
    learner_options: dict[str, Any]
    generate: Generate = synthetic_task

    def __post_init__(self) -> None:
        for name, least in {"warm_start": 0, "gold_labels": 0, "max_holdout": 20}.items():
            object.__setattr__(self, name, whole_number(getattr(self, name), name, least))
        if self.task is not None:
            check_classes(self.task)
        self._check_budget()
        self._check_pool(ROWS[0] if self.task is None else len(self.task.labels))
        # A learner that cannot be built fails here, at `gym.make`, and not at the first reset.
        task = self.task_for(0)
        make_learner(self.learner, task.items.take(np.arange(10)), 0, task.n_classes, **self.learner_options)

    def task_for(self, seed: int) -> Task:
        return self.task or self.generate(stream(seed, "task"), self.terms.n_classes)

    @property
    def most_labels(self) -> int | None:
        """No episode gets further into the pool than this, unless it may choose its items."""
        return self.gold_labels + self.terms.items_in_budget if self.terms.whole_batches else None

    def _check_budget(self) -> None:
        terms, levels = self.terms, range(len(self.terms.sources))
        smallest = min(map(terms.batch_nanos if terms.whole_batches else terms.item_nanos, levels))
        needed = self.warm_start * sum(map(terms.batch_nanos, levels)) + smallest
        if terms.budget_nanos < needed:
            raise InputError(
                f"a budget of {format_dollars(from_nanos(terms.budget_nanos))} is too small: "
                f"warm_start={self.warm_start} and one more batch need {format_dollars(from_nanos(needed))}"
            )

    def _check_pool(self, n_items: int) -> None:
        pool = n_items - holdout_size(n_items)
        needed = self.gold_labels + (self.warm_start * len(self.terms.sources) + 1) * self.terms.batch_size
        if pool < needed:
            raise InputError(
                f"{n_items:,} rows leave a pool of {pool:,} items, but warm_start={self.warm_start}, "
                f"gold_labels={self.gold_labels} and one more batch of {self.terms.batch_size} need "
                f"{needed:,}; lower warm_start or batch_size"
            )


class Simulation:
    """`spends` and `aucs` trace the episode: one entry after the warm start and one per `score` since."""

    def __init__(self, scenario: Scenario, hire: Hire, seed: int, fusion: str = "majority") -> None:
        task = scenario.task_for(seed)
        pool_rows, holdout_rows = split(task, scenario.max_holdout, stream(seed, "split"))
        # The requester gets its own copy of the items, so only of those that the budget could reach.
        self.pool_rows = pool_rows[: scenario.most_labels]
        pool = Task(task.items.take(self.pool_rows), task.labels[self.pool_rows], task.classes)
        learner = make_learner(
            scenario.learner, pool.items, learner_seed(seed), task.n_classes, **scenario.learner_options
        )
        gold_rows = np.arange(scenario.gold_labels)

        self.crowd = hire(Pool(pool, self.pool_rows), seed)
        self.holdout = Holdout(task, holdout_rows, learner)
        self.requester = Requester(
            pool.items,
            replace(scenario.terms, sources=self.crowd.sources),
            learner,
            gold=Answers(gold_rows, pool.labels[gold_rows]),
            offers=self.crowd.offers,
            fusion=fusion,
            seed=seed,
        )
        self.spends: list[float] = []
        self.aucs: list[float] = []
        for level in warm_start_levels(self.requester.n_levels, scenario.warm_start):
            self.buy_batch(level)
        self.score()

    @property
    def auc(self) -> float:
        return self.aucs[-1]

    @property
    def right_labels(self) -> int:
        return int(np.count_nonzero(self.requester.labels == self.crowd.truth[self.requester.rows]))

    def buy(self, request: Request) -> float:
        """Returns the cost. The refit waits until something needs the model."""
        requester = self.requester
        cost_nanos = len(request.items) * requester.terms.item_nanos(request.source)
        requester.record(request.source, self.crowd.answer(request, requester), cost_nanos)
        return from_nanos(cost_nanos)

    def buy_batch(self, level: int) -> float:
        count = self.requester.terms.batch_items(level)
        return self.buy(Request(level, unlabeled_items(self.requester, level, count)))

    def score(self) -> None:
        self.spends.append(self.requester.spent)
        self.aucs.append(self.holdout.auc(self.requester.model))
