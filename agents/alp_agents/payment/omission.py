"""What `alp-mtr` and `alp-mtr-fast` share: the opening, the omissions and the selection rule.

From Geva, Saar-Tsechansky and Lustiger, "More for less: adaptive labeling payments in online labor
markets" (2019). A level's EPI is how much estimated performance falls when a batch of its labels is omitted.
"""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from alp_agents.base import affordable_levels
from alp_agents.payment.base import PaymentAgent
from alp_agents.payment.uniform import Uniform
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats, Rows
from alp_gym.support.checks import number_between, one_of, whole_number
from alp_gym.support.errors import InputError
from alp_gym.support.metrics import MEASURES, Measure
from alp_gym.support.money import format_dollars

RULES = ("released", "printed", "max_ratio")
NO_ROWS: Rows = np.empty(0, np.int64)


def select(rule: str, performance: float, epi: Floats, spent: float, costs: Floats) -> int:
    """The index to buy. Equation 2 as printed nearly always buys the cheapest labels, however bad."""
    ratios = epi / costs if rule == "max_ratio" else (performance + epi) / (spent + costs)
    if rule == "printed":
        return int(np.argmax(ratios))
    return int(np.argmax(epi if (epi < 0).all() else np.where(epi < 0, -np.inf, ratios)))


@dataclass(eq=False)
class OmissionAgent(PaymentAgent):
    """docs/agents.md describes each option."""

    seed: int = 0
    _: KW_ONLY
    opening_batches: int = 30
    omissions: int = 10
    history: int | None = 100
    rule: str = "released"
    measure: str | Measure = "auc"
    regulation: int | None = None
    target_score: float | None = None
    stop_without_gain: bool = False
    gold: bool = False

    def __post_init__(self) -> None:
        super().__init__(self.seed)
        whole_number(self.opening_batches, "opening_batches", 0)
        whole_number(self.omissions, "omissions", 1)
        one_of(self.rule, "rule", RULES)
        for name in ("history", "regulation"):
            if getattr(self, name) is not None:
                whole_number(getattr(self, name), name, 1)
        if self.target_score is not None:
            number_between(self.target_score, "target_score", -np.inf, np.inf)
        measure = self.measure
        self._measure = measure if callable(measure) else MEASURES[one_of(measure, "measure", MEASURES)]
        self._cache: tuple[Any, tuple[float, Floats]] | None = None

    @abstractmethod
    def performances(self, requester: Requester, omissions: list[Rows], rng: np.random.Generator) -> Floats:
        """Estimated performance on noisy labels, without each omission in turn."""

    def choose(self, requester: Requester) -> int:
        levels = affordable_levels(requester)
        if self._is_opening(requester):
            return Uniform(self.seed).choose(requester)
        if len(neglected := self._neglected(requester)):
            return int(neglected[0])
        performance, epi = self.estimate(requester)
        costs = requester.batch_costs[levels]
        return int(levels[select(self.rule, performance, epi[levels], requester.spent, costs)])

    def stops(self, requester: Requester) -> bool:
        if super().stops(requester):
            return True
        may_stop = self.stop_without_gain or self.target_score is not None
        if not may_stop or self._is_opening(requester) or len(self._neglected(requester)):
            return False
        performance, epi = self.estimate(requester)
        reached = self.target_score is not None and performance >= self.target_score
        return reached or (self.stop_without_gain and not (epi > 0).any())

    def explain(self, requester: Requester) -> str:
        if self._is_opening(requester):
            return f"The first {self.opening_batches} batches are bought at random payments."
        if len(self._neglected(requester)):
            return "This payment has too few recent labels to be judged."
        pairs = zip(requester.payments, self.estimate(requester)[1], strict=True)
        gains = ", ".join(f"{epi:+.4f} at {format_dollars(payment)}" for payment, epi in pairs)
        return f"Expected improvement from one more batch: {gains}."

    def estimate(self, requester: Requester) -> tuple[float, Floats]:
        """The model's estimated performance, and each level's EPI."""
        state = (self.seed, id(requester), requester.labels.tobytes(), requester.batches.levels.tobytes())
        if self._cache is None or self._cache[0] != state:
            rng = self.rng(requester)
            omissions = [NO_ROWS]
            for level in range(requester.n_levels):
                omissions += self._draw_omissions(requester, level, rng)
            estimate = self._gold_performances if self.gold else self.performances
            performances = estimate(requester, omissions, rng)
            epi = (performances[0] - performances[1:]).reshape(requester.n_levels, -1).mean(axis=1)
            self._cache = state, (float(performances[0]), epi)
        return self._cache[1]

    def performance_without(self, requester: Requester, scores: Floats, omission: Rows) -> float:
        """Omitted rows leave the scoring too. Most of the signal comes from that."""
        kept = np.ones(len(scores), bool)
        kept[omission] = False
        return self._measure(requester.labels[kept], scores[kept])

    def _is_opening(self, requester: Requester) -> bool:
        if self.gold and len(np.unique(requester.ledger.gold.labels)) < 2:
            raise InputError("gold=True needs gold labels of both classes, such as gold_labels=100")
        return len(requester.batches) < self.opening_batches

    def _neglected(self, requester: Requester) -> Rows:
        """Affordable levels without a batch's worth of labels or, under regulation, a recent batch."""
        neglected = requester.labels_per_level() < requester.batch_size
        if self.regulation is not None:
            recent = requester.batches.levels[-self.regulation :]
            neglected |= np.bincount(recent, minlength=requester.n_levels) == 0
        return np.flatnonzero(neglected & requester.affordable())

    def _draw_omissions(self, requester: Requester, level: int, rng: np.random.Generator) -> list[Rows]:
        recent = np.flatnonzero(requester.levels == level)
        if self.history is not None:
            recent = recent[-max(self.history, requester.batch_size) :]
        return list(rng.permuted(np.tile(recent, (self.omissions, 1)), axis=1)[:, : requester.batch_size])

    def _gold_performances(
        self, requester: Requester, omissions: list[Rows], rng: np.random.Generator
    ) -> Floats:
        gold = np.arange(requester.n_gold)
        scores = requester.model.refit_scores(gold, omissions)
        return np.array([self._measure(requester.labels[gold], row) for row in scores])
