"""`alp-bayes`: buys the level whose labels, and what they reveal, should help the model most.

Each level is valued by a two-stage plan: buy a trial of its labels, read its quality off them, and
then either stay with it or leave for the best other level. docs/agents.md gives the reasoning.
"""

import numpy as np

from alp_agents.base import best_affordable
from alp_agents.payment.audit import Audit
from alp_agents.payment.base import PaymentAgent
from alp_gym.buyer.quality.tracking import QUALITIES
from alp_gym.buyer.requester import Requester
from alp_gym.items import Floats
from alp_gym.support.money import format_dollars

# A model of N labels with mean slope 2q − 1 is worth N^COUNT_EXPONENT × slope^SLOPE_EXPONENT. The ratio
# of 7 is about what the forest shows; information theory's 2 would buy far too many noisy labels.
COUNT_EXPONENT = 0.085
SLOPE_EXPONENT = 0.6
# Stand-ins that keep the first few labels from deciding everything.
PRIOR_LABELS = 10
PRIOR_SIGNAL = 1.0

# A plan is judged soon, after spending this much more than has gone so far, and at the budget's end.
NEAR_SHARE_OF_BUDGET = 0.15
HORIZON_WEIGHTS = np.array([0.5, 0.5])

TRIAL_LABELS = np.array([10, 30, 90])
LEAST_SHARPNESS = 0.1
TRUST_IN_SHARPNESS = 0.5

# Workers who err on one class or on hard items teach the model their mistakes, and then agree with it.
# The sign of that is a level that supplied most labels to a model that still explains little.
HEALTHY_EXPLAINED = 0.6
MOST_DOUBT = 0.8
LABELS_TO_DOUBT = (100, 300)

OVERRULED = {
    "unchecked": "The cheapest labels look good, but only dearer ones can show whether they are.",
    "lopsided": "The cheapest labels favour one class far more than the dearer ones do.",
    "inverted": "The cheapest labels contradict the dearer ones.",
}

SLOPES = 2 * QUALITIES - 1
_SQUARED_MISREADINGS = (np.linspace(-0.5, 1.5, 17)[:, None] - SLOPES) ** 2


class AlpBayes(PaymentAgent):
    version = 3

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._audit = Audit()

    def choose(self, requester: Requester) -> int:
        if requester.n_levels == 1:
            return 0
        return self._audited(requester, _Planner(requester).plan_values())

    def explain(self, requester: Requester) -> str:
        if requester.n_levels == 1:
            return "This is the only payment."
        belief, planner = requester.quality(), _Planner(requester)
        values = planner.plan_values()
        if (level := self._audited(requester, values)) != best_affordable(requester, values):
            return OVERRULED[self._audit.verdict(requester)]
        estimates = zip(requester.payments, belief.mean, *belief.interval(), strict=True)
        qualities = ", ".join(
            f"{mean:.0%} at {format_dollars(payment)} ({low:.0%} to {high:.0%})"
            for payment, mean, low, high in estimates
        )
        is_best_buy = level == best_affordable(requester, planner.commitments)
        reason = "looks the best buy" if is_best_buy else "may be the best buy, and is worth a trial"
        return f"This payment {reason}. Unchecked quality, from agreement with the model: {qualities}."

    def _audited(self, requester: Requester, values: Floats) -> int:
        is_cheapest = requester.payments == requester.payments.min()
        best = best_affordable(requester, values)
        if is_cheapest[best] and self._audit.verdict(requester) != "clear":
            return best_affordable(requester, np.where(is_cheapest, -1, values))
        return best


class _Planner:
    def __init__(self, requester: Requester) -> None:
        self.belief = requester.quality()
        self.batch_size = requester.batch_size
        self.prices = requester.batch_costs / [
            requester.terms.batch_items(level) for level in range(requester.n_levels)
        ]
        self.pool = requester.pool_left
        self.labels = requester.n_labels + PRIOR_LABELS
        bought = requester.labels_per_level()
        shares = bought / max(requester.n_labels, 1)
        doubts = shares * np.interp(bought, LABELS_TO_DOUBT, (0, MOST_DOUBT)) * _shortfall(self.belief.leans)
        # Levels × slopes × 1: what each slope would be worth at each level.
        self.slopes = np.outer(1 - doubts, SLOPES)[:, :, None]
        self.signal = (
            self.labels * (2 * self.belief.average_quality - 1) * (1 - shares @ doubts) + PRIOR_SIGNAL
        )
        near = max(NEAR_SHARE_OF_BUDGET * requester.budget + requester.spent, 2 * requester.batch_costs.max())
        self.horizons = np.minimum([near, np.inf], requester.money_left)

        # Levels × horizons: the labels that the money and the pool allow.
        self.reach = np.minimum(self.horizons / self.prices[:, None], self.pool)
        # Levels × slopes: the value of buying nothing else.
        self.staying = self._value(self.reach[:, None], self.reach[:, None] * self.slopes)
        self.commitments = (self.staying * self.belief.probabilities).sum(axis=1)

    def plan_values(self) -> Floats:
        """For each level, the expected value of the best plan that starts with it."""
        whole_batches = np.ceil(TRIAL_LABELS / self.batch_size) * self.batch_size
        trials = np.minimum(whole_batches, self.reach[:, :1])
        chances = self._reading_chances(trials)
        after_reading = np.maximum(chances @ self.staying[:, None, :, None], chances @ self._leaving(trials))
        return after_reading.sum(axis=(2, 3)).max(axis=1)

    def _value(self, more_labels: Floats, more_signal: Floats) -> Floats:
        """The last axis is the horizon. Signal is labels × slope."""
        count = (self.labels + more_labels) ** (COUNT_EXPONENT - SLOPE_EXPONENT)
        return (count * (self.signal + more_signal) ** SLOPE_EXPONENT) @ HORIZON_WEIGHTS

    def _leaving(self, trials: Floats) -> Floats:
        """Levels × trials × slopes × 1: the value of spending the rest at the best other level."""
        second, first = np.argsort(self.commitments, kind="stable")[-2:]
        others = np.where(np.arange(len(self.prices)) == first, second, first)
        tried = trials[:, :, None]
        money = self.horizons - tried * self.prices[:, None, None]
        rest = np.minimum(money / self.prices[others, None, None], self.pool - tried)
        tried, rest = tried[:, :, None, None], rest[:, :, None, None]
        signal = tried * self.slopes[:, None, :, None] + rest * self.slopes[others, None, None]
        values = self._value(tried + rest, signal)
        return values @ self.belief.probabilities[others, None, :, None]

    def _reading_chances(self, trials: Floats) -> Floats:
        """Levels × trials × readings × slopes: the chance of that slope and that reading of it."""
        precision = trials * TRUST_IN_SHARPNESS * max(self.belief.sharpness, LEAST_SHARPNESS)
        # No reading is finer than the grid of readings, and a huge batch must not underflow.
        chances = np.exp(-0.5 * np.minimum(precision, 1e4)[:, :, None, None] * _SQUARED_MISREADINGS)
        return chances * (self.belief.probabilities[:, None, None, :] / chances.sum(axis=2, keepdims=True))


def _shortfall(leans: Floats) -> float:
    """From 0 to 1: how much less of the true class's variance the model explains than a healthy one."""
    explained = leans.var() / max(1 - leans.mean() ** 2, 1e-9) if len(leans) else 1
    return max(0, 1 - explained / HEALTHY_EXPLAINED)
