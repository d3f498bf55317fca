"""CrowdBudget as a payment agent."""

import numpy as np

from alp_agents.base import best_affordable
from alp_agents.crowdbudget.allocators import allocate
from alp_agents.crowdbudget.problem import Floats
from alp_agents.payment.base import PaymentAgent
from alp_gym.buyer.requester import Requester
from alp_gym.support.money import format_dollars


class CrowdBudgetAgent(PaymentAgent):
    """Treats each level as one task whose response is a batch, and spreads the plan over the episode.

    That mapping is ours, not the poster's. The agent never looks at the labels.
    """

    version = 1

    def choose(self, requester: Requester) -> int:
        # Sainte-Laguë's rule keeps the levels near their shares at every point, and so wherever the pool
        # ends. It counts labels, a warm start's too, because batches in a live campaign vary in size.
        labels_halfway = requester.labels_per_level() + requester.batch_size / 2
        return best_affordable(requester, _planned_shares(requester) / labels_halfway)

    def explain(self, requester: Requester) -> str:
        level = self.choose(requester)
        return (
            f"CrowdBudget plans {_planned_shares(requester)[level]:.1%} of the labels at "
            f"{format_dollars(requester.payments[level])}, from the prices and the budget alone. "
            "Of the affordable payments, this one is next in turn."
        )


def _planned_shares(requester: Requester) -> Floats:
    cheapest_first = np.argsort(requester.payments)
    batches = np.empty(requester.n_levels)
    batches[cheapest_first] = allocate(requester.batch_costs[cheapest_first], requester.budget)
    return batches / batches.sum()
