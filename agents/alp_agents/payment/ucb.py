"""`ucb`: the simplest rule that uses the observation, and so the one that any other agent has to beat."""

import numpy as np

from alp_agents.base import best_affordable
from alp_agents.payment.base import PaymentAgent
from alp_gym.buyer.requester import Requester
from alp_gym.observation import GLOBAL_FEATURES, LEVEL_FEATURES, observe


class Ucb(PaymentAgent):
    """Pays the level with the most hoped-for quality per dollar."""

    version = 1

    def choose(self, requester: Requester) -> int:
        columns = observe(requester)[len(GLOBAL_FEATURES) :].reshape(-1, len(LEVEL_FEATURES)).T
        level = dict(zip(LEVEL_FEATURES, columns.astype(np.float64), strict=True))
        hoped_for = np.minimum(level["quality"] + 0.5 * level["quality_sd"], 1)
        return best_affordable(requester, hoped_for**6 / level["price"])

    def explain(self, requester: Requester) -> str:
        return "On a hopeful estimate of each payment's quality, this one gives the most for the money."
