"""The allocator that always buys what saves the most expected error per dollar.

Under majority vote with fair ties, 2m responses err exactly as often as 2m − 1. A task therefore climbs
in steps: step 0 buys one response, and each later step buys two and saves less than the one before.
A cheap task takes any step before a dearer one does, so a plan is a staircase: `takers[m]` says how many
of the cheapest tasks take step m. The search runs on that short array, not on the tasks.
"""

import math

import numpy as np

from alp_agents.crowdbudget.problem import Floats, Integers

MAX_RESPONSES = 10_001


class Greedy:
    """Plans for one set of costs (in micros) and one guess of accuracy, at any budget."""

    def __init__(self, costs: Integers, accuracy: float) -> None:
        self._order = np.argsort(costs, kind="stable")
        # Floats cannot overflow, and they are exact up to nine times the largest budget.
        self._costs = costs[self._order].astype(np.float64)
        self._log_costs = np.log(self._costs)
        self._cost_of_first = np.concatenate([[0.0], np.cumsum(self._costs)])
        self.step_sizes = np.array([1] + [2] * (MAX_RESPONSES // 2))
        self._log_savings = _log_savings_per_response(accuracy, len(self.step_sizes))

    def plan(self, budget: int) -> Integers:
        """Responses per task, in the order of the costs given."""
        takers = self.takers(budget)
        steps_taken = np.searchsorted(-takers, -np.arange(len(self._costs)))
        responses = np.empty_like(self._order)
        responses[self._order] = np.maximum(2 * steps_taken - 1, 0)
        return responses

    def takers(self, budget: int) -> Integers:
        """Take steps from the best buy to the worst, passing over those that the money left cannot pay."""
        takers = np.zeros_like(self.step_sizes)
        while True:
            left = budget - self._spend(takers)
            within_reach = np.maximum(takers, np.searchsorted(self._costs, left // self.step_sizes, "right"))
            if self._spend(within_reach) <= budget:
                return within_reach
            takers, too_many = self._last_that_fit(takers, within_reach, budget)
            # What lies between the two is tied, as when tasks cost the same: take as many as fit.
            for step in np.flatnonzero(too_many > takers):
                left = budget - self._spend(takers)
                limit = self._cost_of_first[takers[step]] + left // self.step_sizes[step]
                takers[step] = min(too_many[step], np.searchsorted(self._cost_of_first, limit, "right") - 1)

    def _last_that_fit(self, fits: Integers, too_many: Integers, budget: int) -> tuple[Integers, Integers]:
        """Bisect on the log of error saved per micro, down to the staircases on either side of the budget."""
        fits, too_many = fits.copy(), too_many.copy()
        high = self._log_savings[0] - self._log_costs[0] + 1
        low = self._log_savings[-1] - self._log_costs[-1] - 1
        while high - low > 1e-10:
            middle = (low + high) / 2
            unsettled = np.flatnonzero(fits < too_many)
            worth_it = np.searchsorted(self._log_costs, self._log_savings[unsettled] - middle)
            takers = fits.copy()
            takers[unsettled] = np.clip(worth_it, fits[unsettled], too_many[unsettled])
            if self._spend(takers) <= budget:
                fits, high = takers, middle
            else:
                too_many, low = takers, middle
        return fits, too_many

    def _spend(self, takers: Integers) -> float:
        return float(self._cost_of_first[takers] @ self.step_sizes)


def _log_savings_per_response(accuracy: float, n_steps: int) -> Floats:
    """Step m saves (p − ½) C(2m, m) (p (1 − p))^m errors. Logs, because that soon underflows."""
    step = np.arange(1, n_steps)
    shrinkage = np.log((4 - 2 / step) * accuracy * (1 - accuracy))
    return math.log(accuracy - 0.5) + np.concatenate([[0.0], np.cumsum(shrinkage) - math.log(2)])
