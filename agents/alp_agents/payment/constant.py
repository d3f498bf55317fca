"""Agents that always pay the same."""

import numpy as np

from alp_agents.base import best_affordable
from alp_agents.payment.base import PaymentAgent
from alp_gym.buyer.requester import Requester
from alp_gym.support.checks import whole_number


class MinPay(PaymentAgent):
    version = 1

    def choose(self, requester: Requester) -> int:
        return best_affordable(requester, -requester.payments)

    def explain(self, requester: Requester) -> str:
        return "This is the lowest payment."


class MidPay(PaymentAgent):
    """Pays the median price, or the higher of the two in the middle."""

    version = 1

    def choose(self, requester: Requester) -> int:
        middle = np.argsort(requester.payments, kind="stable")[requester.n_levels // 2]
        return Constant(level=int(middle)).choose(requester)

    def explain(self, requester: Requester) -> str:
        return "This is the middle payment, or the nearest affordable one."


class MaxPay(PaymentAgent):
    version = 1

    def choose(self, requester: Requester) -> int:
        return best_affordable(requester, requester.payments)

    def explain(self, requester: Requester) -> str:
        return "This is the highest affordable payment."


class Constant(PaymentAgent):
    """Pays one level, and the nearest affordable one at the end of the budget."""

    version = 1

    def __init__(self, seed: int = 0, level: int = 1) -> None:
        super().__init__(seed)
        self.level = whole_number(level, "level", 0)

    def choose(self, requester: Requester) -> int:
        level = whole_number(self.level, "level", 0, requester.n_levels - 1)
        return best_affordable(requester, -np.abs(requester.payments - requester.payments[level]))
